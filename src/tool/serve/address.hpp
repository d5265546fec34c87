// Parses the address of --listen, and opens a socket on it.
#pragma once

#include <string>

namespace latmet::tool {

struct Address {
    std::string host;
    int port = 0; // 0 is any free one

    // HOST:PORT, with an IPv6 address in brackets.
    std::string text() const;
};

// Takes PORT, :PORT or HOST:PORT. The default host is loopback. Bad text throws an Error.
Address parse_address(const std::string &text);

// Returns a listening socket, and sets `address.port` to the port that it got. Throws an Error if
// it cannot.
int listen_on(Address &address);

} // namespace latmet::tool
