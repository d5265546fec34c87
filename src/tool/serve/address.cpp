#include "tool/serve/address.hpp"

#include "tool/base/error.hpp"
#include "tool/base/text.hpp"

#include <charconv>

namespace latmet::tool {

std::string Address::text() const {
    const bool is_ipv6 = host.find(':') != std::string::npos;
    return fmt::format("{}:{}", is_ipv6 ? '[' + host + ']' : host, port);
}

Address parse_address(const std::string &text) {
    const size_t colon = text.rfind(':');
    std::string host = colon == std::string::npos ? "" : text.substr(0, colon);
    const std::string digits = colon == std::string::npos ? text : text.substr(colon + 1);
    const bool in_brackets = host.size() > 2 && host.front() == '[' && host.back() == ']';
    if (in_brackets)
        host = host.substr(1, host.size() - 2);

    uint16_t port = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), port);
    if (error != std::errc() || end != digits.data() + digits.size() ||
        host.find_first_of(in_brackets ? "/[] " : "/[] :") != std::string::npos)
        throw Error("--listen: {} is not PORT, HOST:PORT or [IPV6]:PORT, with a port up to 65535",
                    excerpt(text));
    return {host.empty() ? "127.0.0.1" : host, port};
}

} // namespace latmet::tool
