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

} // namespace latmet::tool
