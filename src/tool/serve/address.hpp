#pragma once

#include <string>

namespace latmet::tool {

struct Address {
    std::string host;
    int port = 0; // 0 is any free one

    // HOST:PORT, with an IPv6 address in brackets.
    std::string text() const;
};

// PORT, :PORT or HOST:PORT. With no host it is on loopback. A bad one is an Error.
Address parse_address(const std::string &text);

// Gives a socket that listens there, and fills in the port that it got. A failure is an Error.
int listen_on(Address &address);

} // namespace latmet::tool
