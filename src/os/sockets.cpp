#include "os/sockets.hpp"

#include "format/numbers.hpp"
#include "os/guards.hpp"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <sys/un.h>

namespace latmet::os {
namespace {

union Address {
    sockaddr any;
    sockaddr_in v4;
    sockaddr_in6 v6;
    sockaddr_un local;
};

// Returns the size of the address, or 0.
size_t read_peer(int descriptor, Address &address) {
    socklen_t size = sizeof address;
    if (getpeername(descriptor, &address.any, &size) == 0)
        return lesser<size_t>(size, sizeof address);
    if (errno != ENOTCONN)
        return 0;
    // Unlike getpeername, SO_PEERNAME works while a connection is still being made. It refuses a
    // buffer that is larger than the address.
    constexpr socklen_t sizes[] = {sizeof address.v6, sizeof address.v4};
    for (socklen_t tried : sizes) {
        if (getsockopt(descriptor, SOL_SOCKET, SO_PEERNAME, &address, &tried) == 0)
            return tried;
    }
    return 0;
}

} // namespace

void put_peer(format::Output &out, int descriptor) {
    const KeepErrno errno_kept;
    Address address;
    memset(&address, 0, sizeof address);
    const size_t size = read_peer(descriptor, address);
    const int family = size != 0 ? address.any.sa_family : AF_UNSPEC;
    char text[INET6_ADDRSTRLEN] = "";
    if (family == AF_INET) {
        inet_ntop(AF_INET, &address.v4.sin_addr, text, sizeof text);
        out << Text(text) << ':' << format::Whole{ntohs(address.v4.sin_port)};
    } else if (family == AF_INET6) {
        inet_ntop(AF_INET6, &address.v6.sin6_addr, text, sizeof text);
        out << '[' << Text(text) << "]:" << format::Whole{ntohs(address.v6.sin6_port)};
    } else if (family == AF_UNIX && size > offsetof(sockaddr_un, sun_path)) {
        const Text path(address.local.sun_path, size - offsetof(sockaddr_un, sun_path));
        if (path[0] == '\0')
            out << '@' << Text(path.data + 1, strnlen(path.data + 1, path.size - 1));
        else
            out << path.first(strnlen(path.data, path.size));
    }
}

} // namespace latmet::os
