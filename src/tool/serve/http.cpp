// The only file that includes libmicrohttpd.
#include "tool/serve/http.hpp"

#include "tool/base/error.hpp"
#include "tool/base/packer.hpp"
#include "tool/base/text.hpp"

#include <atomic>
#include <chrono>
#include <csignal>
#include <memory>
#include <microhttpd.h>
#include <mutex>
#include <thread>
#include <zlib.h>

namespace latmet::tool {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// latmet(1) states these limits. The first leaves room within the usual 1,024 descriptors.
constexpr unsigned most_connections = 500;
constexpr size_t most_unsent_bytes = size_t{32} << 20;
constexpr auto time_to_ask = 10s;  // for a client to send its request
constexpr auto time_to_wait = 10s; // for its turn; by then Prometheus has given up
constexpr auto time_to_read = 60s; // for a client to read the answer

// A deadline for each connection. libmicrohttpd's own timeout starts again at every byte, so a slow
// client could stay for ever.
class Deadlines {
public:
    // Returns the number of open connections.
    size_t set(int socket, Clock::duration time) {
        const std::lock_guard lock(mutex_);
        by_socket_[socket] = Clock::now() + time;
        return by_socket_.size();
    }

    // Call this before the socket is closed, or its number may belong to another file when it is
    // shut down.
    void forget(int socket) {
        const std::lock_guard lock(mutex_);
        by_socket_.erase(socket);
    }

    void shut_down_overdue() {
        const std::lock_guard lock(mutex_);
        for (const auto &[socket, deadline] : by_socket_) {
            if (deadline < Clock::now())
                shutdown(socket, SHUT_RDWR);
        }
    }

private:
    std::mutex mutex_;
    std::map<int, Clock::time_point> by_socket_;
};

struct Server {
    const Routes &routes;
    Deadlines deadlines{};
    std::timed_mutex turn{};
    std::atomic<size_t> unsent_bytes = 0;
};

// An answer's body on its way to a client. It is decompressed piece by piece for a client that does
// not accept gzip.
class Delivery {
public:
    Delivery(Server &server, std::string gzip, bool unpack)
        : server_(server), gzip_(std::move(gzip)), unpack_(unpack) {
        if (inflateInit2(&stream_, MAX_WBITS + 16) != Z_OK)
            throw std::bad_alloc();
        stream_.next_in = reinterpret_cast<Bytef *>(gzip_.data());
        stream_.avail_in = static_cast<uInt>(gzip_.size());
        server_.unsent_bytes += gzip_.size();
    }
    Delivery(const Delivery &) = delete;
    ~Delivery() {
        server_.unsent_bytes -= gzip_.size();
        inflateEnd(&stream_);
    }

    ssize_t read(uint64_t offset, char *buffer, size_t room) {
        if (!unpack_)
            return static_cast<ssize_t>(gzip_.copy(buffer, room, offset));
        stream_.next_out = reinterpret_cast<Bytef *>(buffer);
        stream_.avail_out = static_cast<uInt>(room);
        if (inflate(&stream_, Z_NO_FLUSH) < 0)
            return MHD_CONTENT_READER_END_WITH_ERROR;
        return static_cast<ssize_t>(room - stream_.avail_out);
    }

private:
    Server &server_;
    std::string gzip_;
    bool unpack_;
    z_stream stream_{};
};

int socket_of(MHD_Connection *connection) {
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

std::string header_of(MHD_Connection *connection, const char *name) {
    const char *value = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
    return value != nullptr ? value : "";
}

Request request_of(MHD_Connection *connection, const char *path) {
    Request request{path, {}, header_of(connection, "Accept"), header_of(connection, "User-Agent")};
    const auto add = [](void *to, MHD_ValueKind, const char *key, const char *value) {
        static_cast<Request *>(to)->query.emplace(key, value != nullptr ? value : "");
        return MHD_YES;
    };
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add, &request);
    return request;
}

Reply answer_to(Server &server, std::string_view method, const Request &request) {
    if (method != "GET" && method != "HEAD")
        return {plain_text, "This server is read-only.\n", 405};
    const std::unique_lock turn(server.turn, time_to_wait);
    if (!turn)
        return {plain_text, "Other requests are still being answered. Try again.\n", 503};
    if (server.unsent_bytes >= most_unsent_bytes)
        return {plain_text, "Other clients have yet to read too much. Try again.\n", 503};
    try {
        return server.routes(request);
    } catch (const Error &error) {
        return {plain_text, std::string(error.what()) + '\n', 400};
    } catch (const std::exception &error) {
        warn(error.what());
        return {plain_text, std::string(error.what()) + '\n', 500};
    }
}

MHD_Result send(Server &server, MHD_Connection *connection, Reply answer) {
    const bool packed = header_of(connection, "Accept-Encoding").find("gzip") != std::string::npos;
    const uint64_t size = packed ? answer.gzip.size() : answer.plain_size;
    auto *delivery = new Delivery(server, std::move(answer.gzip), !packed);
    MHD_Response *response = MHD_create_response_from_callback(
        size, size_t{32} << 10,
        [](void *from, uint64_t offset, char *buffer, size_t room) {
            return static_cast<Delivery *>(from)->read(offset, buffer, room);
        },
        delivery, [](void *done) { delete static_cast<Delivery *>(done); });
    if (response == nullptr) {
        delete delivery;
        return MHD_NO;
    }
    MHD_add_response_header(response, "Content-Type", answer.type.c_str());
    if (packed)
        MHD_add_response_header(response, "Content-Encoding", "gzip");
    MHD_add_response_header(response, "Allow", "GET, HEAD");
    MHD_add_response_header(response, "Cache-Control", "no-store");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Connection", "close");
    const MHD_Result result = MHD_queue_response(connection, answer.status, response);
    MHD_destroy_response(response);
    return result;
}

// This answers on libmicrohttpd's first call, which comes before a request's body, so no body is
// ever read.
MHD_Result on_request(void *arg, MHD_Connection *connection, const char *path, const char *method,
                      const char * /*version*/, const char * /*body*/, size_t * /*body_size*/,
                      void ** /*state*/) try {
    Server &server = *static_cast<Server *>(arg);
    // Suspend the deadline, since the time that the server takes is not the client's fault.
    server.deadlines.set(socket_of(connection), 24h);
    Reply reply = answer_to(server, method, request_of(connection, path));
    server.deadlines.set(socket_of(connection), time_to_read);
    return send(server, connection, std::move(reply));
} catch (const std::bad_alloc &) {
    return MHD_NO;
}

void on_connection(void *arg, MHD_Connection *connection, void ** /*state*/,
                   MHD_ConnectionNotificationCode event) {
    Deadlines &deadlines = static_cast<Server *>(arg)->deadlines;
    if (event == MHD_CONNECTION_NOTIFY_CLOSED)
        deadlines.forget(socket_of(connection));
    else if (deadlines.set(socket_of(connection), time_to_ask) == most_connections)
        warn(fmt::format("{} connections are open, so more are refused until some end",
                         most_connections));
}

} // namespace

Reply::Reply(std::string content_type, std::string_view body, unsigned http_status)
    : Reply(std::move(content_type), [&](format::Output &out) { out << text_of(body); }) {
    status = http_status;
}

Reply::Reply(std::string content_type, const std::function<void(format::Output &)> &write_body)
    : type(std::move(content_type)) {
    Packer packer(Z_BEST_SPEED);
    const auto drain = [](const char *data, size_t size, void *to) {
        static_cast<Packer *>(to)->add({data, size});
        return 0;
    };
    char buffer[16384];
    format::Output out({buffer, sizeof buffer}, drain, &packer);
    write_body(out);
    out.finish();
    gzip = packer.finish();
    plain_size = packer.plain_size();
}

void serve_http(int listener, const Routes &routes) {
    Server server{routes};
    signal(SIGPIPE, SIG_IGN);
    // Otherwise the kernel would hold megabytes for each client that does not read.
    const int send_buffer = 256 << 10;
    setsockopt(listener, SOL_SOCKET, SO_SNDBUF, &send_buffer, sizeof send_buffer);
    // Each connection has a thread, so one that is slow to ask or to read delays no other.
    if (MHD_start_daemon(MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC,
                         0, nullptr, nullptr, on_request, &server, MHD_OPTION_LISTEN_SOCKET,
                         listener, MHD_OPTION_CONNECTION_LIMIT, most_connections,
                         MHD_OPTION_NOTIFY_CONNECTION, on_connection, &server,
                         MHD_OPTION_END) == nullptr)
        throw system_failure("cannot start the server", errno);
    for (;;) {
        std::this_thread::sleep_for(1s);
        server.deadlines.shut_down_overdue();
    }
}

} // namespace latmet::tool
