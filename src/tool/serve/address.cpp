#include "tool/serve/address.hpp"

#include "tool/base/error.hpp"
#include "tool/base/text.hpp"

#include <charconv>
#include <memory>
#include <netdb.h>
#include <unistd.h>

namespace latmet::tool {
namespace {

// Returns the socket, or a negative errno.
int listening_socket(const addrinfo &candidate) {
    const int listener = socket(candidate.ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener < 0)
        return -errno;
    // Without this, a restarted server would have to wait for the old connections to leave
    // TIME_WAIT.
    const int on = 1;
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (bind(listener, candidate.ai_addr, candidate.ai_addrlen) == 0 &&
        listen(listener, SOMAXCONN) == 0)
        return listener;
    const int error = errno;
    close(listener);
    return -error;
}

int port_of(int listener) {
    sockaddr_in6 own{}; // IPv4 has its port in the same candidate
    socklen_t size = sizeof own;
    getsockname(listener, reinterpret_cast<sockaddr *>(&own), &size);
    return ntohs(own.sin6_port);
}

} // namespace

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

int listen_on(Address &address) {
    addrinfo wanted{};
    wanted.ai_socktype = SOCK_STREAM;
    addrinfo *found = nullptr;
    if (getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &wanted, &found) !=
        0)
        throw Error("cannot listen on {}: no such address on this machine", address.text());
    const std::unique_ptr<addrinfo, void (*)(addrinfo *)> owner(found, freeaddrinfo);
    int listener = -EADDRNOTAVAIL;
    for (const addrinfo *candidate = found; candidate != nullptr && listener < 0;
         candidate = candidate->ai_next)
        listener = listening_socket(*candidate);
    if (listener < 0)
        throw system_failure("cannot listen on " + address.text(), listener);
    address.port = port_of(listener);
    return listener;
}

} // namespace latmet::tool
