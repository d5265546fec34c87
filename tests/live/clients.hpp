// Clients that hold a server's connections, for the tests and the benchmark.
#pragma once

#include <arpa/inet.h>
#include <cerrno>
#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>
#include <unistd.h>

namespace test {

// A connection to a port of loopback.
class Client {
public:
    explicit Client(int port) : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
        const sockaddr_in place{
            AF_INET, htons(static_cast<uint16_t>(port)), {htonl(INADDR_LOOPBACK)}, {}};
        if (connect(socket_, reinterpret_cast<const sockaddr *>(&place), sizeof place) != 0)
            throw std::system_error(errno, std::generic_category(), "connect");
    }
    Client(const Client &) = delete;
    ~Client() { close(socket_); }

    // Returns false if the server has closed the connection.
    bool say(std::string_view text) const {
        return send(socket_, text.data(), text.size(), MSG_NOSIGNAL) >= 0;
    }

    // Reads until the server closes the connection.
    std::string listen() const {
        std::string heard;
        char buffer[65536];
        for (ssize_t size = 0; (size = read(socket_, buffer, sizeof buffer)) > 0;)
            heard.append(buffer, static_cast<size_t>(size));
        return heard;
    }

    // Returns the whole response, with its status line and headers.
    std::string get(const std::string &path, const std::string &headers = "") const {
        ask(path, headers);
        return listen();
    }

    // Reads only the start of the response, and leaves the rest unread.
    std::string status_of(const std::string &path) const {
        ask(path, "");
        std::string start = "HTTP/1.1 ???";
        recv(socket_, start.data(), start.size(), MSG_WAITALL);
        return start.substr(start.size() - 3);
    }

private:
    void ask(const std::string &path, const std::string &headers) const {
        say("GET " + path + " HTTP/1.1\r\nHost: latmet\r\n" + headers + "\r\n");
    }

    int socket_;
};

} // namespace test
