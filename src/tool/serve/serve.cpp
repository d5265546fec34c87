// The only file that includes cpp-httplib.
#include "tool/base/error.hpp"
#include "tool/base/output.hpp"
#include "tool/commands/command.hpp"
#include "tool/serve/address.hpp"
#include "tool/serve/site.hpp"

#include <csignal>
#include <httplib.h>

namespace latmet::tool {
namespace {

using httplib::Request;
using httplib::Response;
using httplib::Server;

constexpr const char *plain_text = "text/plain; charset=utf-8";

// The library would answer a browser with Brotli at its slowest, which takes seconds for a large
// page. And a part of an answer that is never the same twice is of no use.
void simplify(Request &request) {
    const bool takes_gzip =
        request.get_header_value("Accept-Encoding").find("gzip") != std::string::npos;
    request.headers.erase("Accept-Encoding");
    if (takes_gzip)
        request.headers.emplace("Accept-Encoding", "gzip");
    request.ranges.clear();
}

void answer(Site &site, const Request &request, Response &response) {
    if (request.method != "GET" && request.method != "HEAD") {
        response.status = 405;
        response.set_header("Allow", "GET, HEAD");
        response.set_content("This server is read-only.\n", plain_text);
    } else if (request.path == "/metrics") {
        response.set_content(site.metrics(), "text/plain; version=0.0.4; charset=utf-8");
    } else if (request.path == "/") {
        response.set_content(site.page(), "text/html; charset=utf-8");
    } else {
        response.status = 404;
        response.set_content("This server has / and /metrics.\n", plain_text);
    }
}

void set_up(Server &server, Site &site) {
    // This comes before a request's body is read, so none ever is.
    server.set_pre_routing_handler([&site](const Request &request, Response &response) {
        simplify(const_cast<Request &>(request));
        answer(site, request, response);
        return Server::HandlerResponse::Handled;
    });
    server.set_default_headers(
        {{"Cache-Control", "no-store"}, {"X-Content-Type-Options", "nosniff"}});
    // An idle connection would hold one of a few threads, and a scrape would wait behind it.
    server.set_keep_alive_max_count(1);
    // In place of SO_REUSEPORT, with which a second server would share the port in silence.
    server.set_socket_options([](int socket) {
        const int on = 1;
        setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    });
}

// Gives the address with the port that it got.
Address bind(Server &server, const Address &wanted) {
    errno = 0;
    int port = wanted.port;
    if (port == 0)
        port = server.bind_to_any_port(wanted.host);
    else if (!server.bind_to_port(wanted.host, port))
        port = -1;
    if (port >= 0)
        return {wanted.host, port};
    if (errno == EADDRINUSE || errno == EADDRNOTAVAIL || errno == EACCES)
        throw system_failure("cannot listen on " + wanted.text(), errno);
    throw Error("cannot listen on {}: no such address on this machine", wanted.text());
}

struct Serve {
    std::vector<std::string> targets;
    std::string listen = "127.0.0.1:19747";

    void check_targets() const {
        for (const std::string &target : targets) {
            if (is_file_target(target))
                throw Error(
                    "{}: serve is for running daemons; for a file, use export --format html",
                    target);
            if (find_runs(target).runs.empty())
                warn(target + ": nothing is published there yet");
        }
    }

    [[noreturn]] Status run() const {
        const Address wanted = parse_address(listen);
        check_targets();
        Site site(targets);
        Server server;
        set_up(server, site);
        const Address address = bind(server, wanted);
        // There is nothing to save.
        for (const int number : {SIGINT, SIGTERM})
            signal(number, [](int) { _exit(success); });
        print(fmt::format("Serving http://{0}/ and http://{0}/metrics\n", address.text()));
        server.listen_after_bind();
        throw system_failure("cannot accept connections on " + address.text(), errno);
    }
};

} // namespace

Command serve_command() {
    const auto job = std::make_shared<Serve>();
    return {"serve",
            "Serve /metrics for Prometheus, and a live page",
            {"latmet serve", "latmet serve --listen 0.0.0.0:19747 exampled"},
            {{"--listen", "[HOST:]PORT", "port 0 is any free one (default: " + job->listen + ")",
              &job->listen},
             {"TARGET", "", "a pid, a daemon's name or a publish directory (default: every daemon)",
              &job->targets}},
            [job] { return job->run(); }};
}

} // namespace latmet::tool
