// Debian's nginx with the example module. The test itself plays the clients and the upstreams.
#include "daemons/nginx_server.hpp"
#include "daemons/sandbox.hpp"
#include "live/clients.hpp"
#include "support/files.hpp"
#include "support/pattern.hpp"
#include "support/runner.hpp"

#include <deque>
#include <list>
#include <optional>
#include <poll.h>

using namespace test;

namespace {

const std::string trace = "4bf92f3577b34da6a3ce929d0e0e4736";
const std::string traceparent = "TraceParent: 00-" + trace + "-00f067aa0ba902b7-01\r\n";
const std::string slow = "Warning: Note very large processing time from ";

// A server that answers only when the test says so.
class Upstream {
public:
    Upstream() : listener_(listen_on_loopback(port_)) {}
    Upstream(const Upstream &) = delete;
    ~Upstream() { close(listener_); }

    std::string address() const { return "127.0.0.1:" + std::to_string(port_); }

    void await_request() {
        pollfd listener{listener_, POLLIN, 0};
        ck_assert_msg(poll(&listener, 1, 60000) == 1, "no request reached the upstream");
        waiting_.push_back(accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC));
        char request[4096];
        ck_assert_int_gt(read(waiting_.back(), request, sizeof request), 0);
    }

    // Answers the oldest request, and closes its connection.
    void answer(const std::string &response = "HTTP/1.0 200 OK\r\n\r\nhello") {
        ck_assert_int_eq(write(waiting_.front(), response.data(), response.size()),
                         static_cast<ssize_t>(response.size()));
        close(waiting_.front());
        waiting_.pop_front();
    }

private:
    int port_ = 0;
    int listener_;
    std::deque<int> waiting_;
};

// A request that has been sent.
class Request {
public:
    Request(const Nginx &nginx, const std::string &path, const std::string &headers = "")
        : client_(nginx.port()) {
        client_.say("GET " + path + " HTTP/1.0\r\n" + headers + "\r\n");
    }

    std::string status() const { return client_.listen().substr(9, 3); }

private:
    Client client_;
};

std::string proxy(const std::string &location, const std::string &address) {
    return "location " + location + " { proxy_pass http://" + address + "; }\n";
}

uint64_t number_in(const std::string &line, const std::string &key) {
    const std::vector<std::string> found = matches_in(line, "[ \"]" + key + "=([0-9]+)");
    ck_assert_msg(found.size() == 1, "no %s in %s", key.c_str(), line.c_str());
    return std::stoull(found[0]);
}

void await_row(const std::string &row) {
    await_match([] { return reported("nginx", "count,errors"); }, "\n" + row + "\n");
}

// The lines that latmet has written, without nginx's own.
std::vector<std::string> latmet_lines(const Nginx &nginx) {
    std::vector<std::string> lines = lines_of(nginx.master().err());
    std::erase_if(lines, [](const std::string &line) { return isdigit(line[0]) != 0; });
    return lines;
}

// Twenty requests are waiting for their upstream when a handler blocks their worker. The handler
// is nginx's own auth_basic, which opens a file of passwords that the test has frozen.
class BlockedWorker {
public:
    explicit BlockedWorker(const std::string &settings)
        : nginx({settings, proxy("/busy", upstream_.address()) +
                               "location /login { auth_basic x; auth_basic_user_file users; }"}) {
        write_file("users", "");
        hand_over("users");
        frozen_.emplace("users");
        for (int i = 0; i < victim_count; i++)
            victims_.emplace_back(nginx, "/busy");
        for (int i = 0; i < victim_count; i++)
            upstream_.await_request();
        blocker_ = std::make_unique<Request>(nginx, "/login",
                                             "Authorization: Basic YTpi\r\n" + traceparent);
        frozen_->await_victim();
        for (int i = 0; i < victim_count; i++)
            upstream_.answer();
    }

    void release() {
        frozen_.reset();
        ASSERT_TEXT(blocker_->status(), "401");
        for (const Request &victim : victims_)
            ASSERT_TEXT(victim.status(), "200");
    }

private:
    static constexpr int victim_count = 20;
    Upstream upstream_;
    std::optional<FrozenFile> frozen_;
    std::list<Request> victims_;
    std::unique_ptr<Request> blocker_;

public:
    const Nginx nginx;
};

void expect_blocker(const std::string &line) {
    ASSERT_CONTAINS(line, " label=\"/login\"");
    ASSERT_CONTAINS(line, trace);
    ASSERT_CONTAINS(line, " syscall=openat file=\"" + scratch_directory() + "/users\"");
}

void expect_victim(const std::string &line) {
    ASSERT_CONTAINS(line, " cause=loop");
    ASSERT_CONTAINS(line, " holder_in=\"handler\"");
    ASSERT_CONTAINS(line, " holder_label=\"/login\"");
}

} // namespace

TEST(nginx_names_a_slow_upstream_while_it_waits_and_afterwards) {
    Upstream upstream;
    const Nginx nginx(
        {"request:limit=400ms; stuck=500ms; stack=on", proxy("/", upstream.address())});
    const Request request(nginx, "/cart?password=secret", traceparent);
    upstream.await_request();
    const std::string stuck = await_lines(nginx.master(), "Still running in request: ").at(0);
    upstream.answer();
    ASSERT_TEXT(request.status(), "200");
    const std::string ended = await_lines(nginx.master(), slow + "request: ").at(0);

    ASSERT_CONTAINS(stuck, " stage=\"upstream\"");
    ck_assert_uint_gt(number_in(ended, "upstream"), number_in(ended, "usec") / 2);
    for (const std::string &line : {stuck, ended}) {
        ASSERT_CONTAINS(line, " label=\"/cart via " + upstream.address() + "\"");
        ASSERT_CONTAINS(line, trace);
        // The worker was idle in epoll_wait, which says nothing about this request.
        ASSERT_LACKS(line, "epoll");
        ASSERT_LACKS(line, "cause=loop");
    }
    for (const char *row : {"request", "request/handle", "request/upstream", "request/respond"})
        await_row(row + std::string(",1,0"));
}

TEST(nginx_names_the_upstreams_of_retries_subrequests_and_variables) {
    Upstream upstream;
    const std::string live = upstream.address();
    const std::string dead = "127.0.0.1:" + std::to_string(free_port());
    const Nginx nginx({"request:limit=0s; burst=100",
                       proxy("/retry", "pair") + proxy("/check", live) +
                           "location /guarded { auth_request /check; try_files /none =204; }\n"
                           "location /mirrored { mirror /check; empty_gif; }\n"
                           "location /variable { set $to " +
                           live + "; proxy_pass http://$to; }",
                       "upstream pair { server " + dead + "; server " + live + " backup; }"});
    const std::pair<std::string, std::string> cases[] = {
        {"/retry", " via " + dead + " via " + live},
        {"/guarded", " via " + live},
        {"/variable", " via " + live},
        {"/mirrored", ""}};
    for (const auto &[path, upstreams] : cases) {
        const Request request(nginx, path, "traceparent: \"not valid\"\r\n");
        upstream.await_request();
        upstream.answer();
        ck_assert_int_eq(request.status()[0], '2');
        const std::string line = await_lines(nginx.master(), " label=\"" + path).back();
        ASSERT_CONTAINS(line, std::string(path).append(upstreams).append("\""));
        ASSERT_LACKS(line, "trace_id");
    }
    // nginx asks for this body, so the body arrives after the handlers have run.
    const Client poster(nginx.port());
    poster.say("POST /variable/late HTTP/1.1\r\nHost: a\r\nContent-Length: 1\r\n"
               "Expect: 100-continue\r\n\r\n");
    await_match([] { return reported("nginx", "count,open"); }, "\nrequest,4,1\n");
    poster.say("x");
    upstream.await_request();
    upstream.answer();
    await_lines(nginx.master(), " label=\"/variable/late via 127.0.0.1");
    await_row("request,5,0");
    await_row("request/upstream,4,0");
}

TEST(nginx_counts_each_5xx_as_one_failure_and_no_other_status) {
    Upstream upstream;
    const Nginx nginx({"", proxy("/down", "127.0.0.1:" + std::to_string(free_port())) +
                               proxy("/up", upstream.address()) +
                               "error_page 502 /sorry; location /sorry { return 200 sorry; }"});
    for (int i = 0; i < 20; i++)
        ASSERT_TEXT(Request(nginx, "/down").status(), "502");
    await_row("request,20,20");
    ASSERT_TEXT(Request(nginx, "/missing").status(), "404");
    ASSERT_TEXT(Request(nginx, "/sorry").status(), "200");
    const Request request(nginx, "/up");
    upstream.await_request();
    upstream.answer("HTTP/1.0 503 Busy\r\n\r\n");
    ASSERT_TEXT(request.status(), "503");
    await_row("request,23,21");
}

TEST(nginx_logs_a_handler_that_blocked_first_and_its_victims_name_it) {
    BlockedWorker worker("limit=1s; stuck=off; cause=on");
    usleep(2000000);
    worker.release();
    const std::vector<std::string> victims =
        await_lines(worker.nginx.master(), slow + "request: ", 5);
    const std::string first = latmet_lines(worker.nginx).at(0);
    ASSERT_CONTAINS(first, slow + "handler: ");
    expect_blocker(first);
    for (const std::string &line : victims)
        expect_victim(line);
}

TEST(nginx_shows_a_handler_that_is_blocking_as_the_one_incident) {
    BlockedWorker worker("limit=1s; stuck=1500ms");
    for (const std::string &line :
         await_lines(worker.nginx.master(), "Still running in request: ", 5))
        expect_victim(line);
    const std::string first = latmet_lines(worker.nginx).at(0);
    ASSERT_CONTAINS(first, "Still running in handler: ");
    expect_blocker(first);

    // The blocker's own request is behind it too.
    std::string report;
    await_match(
        [&] {
            return report = output_of({LATMET_TOOL, "report", "runs/nginx"});
        },
        "21 [a-z]+ behind it");
    const std::vector<std::string> incidents = matches_in(report, "STUCK for [^:]*: ([^\n]*)");
    ck_assert_msg(incidents.size() == 1, "%.2000s", report.c_str());
    ASSERT_CONTAINS(incidents[0], "handler \"/login\"");
    worker.release();
}
