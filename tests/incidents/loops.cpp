// `loop=on`: what a span's line says about the thread that began it. The clock is replaced.
#include "incidents/stage.hpp"

#include <poll.h>
#include <sys/epoll.h>

using namespace test;

namespace {

void watch_loop(const std::string &settings = "") {
    use_fake_clock(sec);
    watch("limit=1s; stuck=4s; request:loop=on;" + settings);
}

latmet_span begin_request(const char *label = "/cart") {
    latmet_span request = LATMET_BEGIN("request");
    latmet_span_label(&request, label);
    return request;
}

void handle(const char *label, uint64_t ns) {
    LATMET_SCOPE("handler");
    latmet_scope_label(label);
    advance(ns);
}

void expect_victim(const Line &line, const std::string &path, const std::string &label,
                   const std::string &thread = std::to_string(gettid())) {
    ASSERT_TEXT(line["cause"], "loop");
    ASSERT_TEXT(line["holder"], thread);
    ASSERT_TEXT(line["holder_in"], path);
    ASSERT_TEXT(line["holder_label"], label);
    ASSERT_TEXT(line["syscall"] + line["stack"], "");
}

void expect_unexplained(const Line &line) {
    for (const char *key : {"cause", "holder", "state", "syscall", "file", "stack"})
        ASSERT_LACKS(line.text, std::string(" ") + key + '=');
}

Line last_line() {
    return lines_with({}).back();
}

// Ticks once a second while the actor stays where it is.
void observe_for(const Actor &actor, int seconds) {
    actor.wait_until_blocked();
    latmet_tick();
    for (int i = 0; i < seconds; i++) {
        advance(sec);
        latmet_tick();
    }
}

// Returns the stuck and the slow line of a request whose thread spends 5 s in `wait`.
std::pair<Line, Line> lines_of_request(const std::function<void(Gate &)> &wait) {
    skip_unless_system_calls_show();
    Gate gate;
    {
        const Actor loop("loop", [&] {
            latmet_span request = begin_request();
            wait(gate);
            latmet_end(&request);
        });
        gate.wait_until_reached();
        observe_for(loop, 5);
        gate.open();
    }
    return {lines_with({"running in request"}).back(), lines_with({"from request"}).back()};
}

} // namespace

TEST(with_no_monitor_the_blocker_has_its_line_despite_the_rate_limit_and_its_victims_name_it) {
    watch_loop("burst=2");
    // These use up the row's lines, and are too long for the blocker to get one as the worst call.
    for (int i = 0; i < 3; i++)
        handle("/earlier", 2 * sec);
    const size_t before = lines_with({}).size();
    ck_assert_uint_eq(before, 2);
    std::vector<latmet_span> requests{begin_request(), begin_request()};
    advance(500 * ms);
    handle("/login", 2 * sec);
    for (latmet_span &request : requests)
        latmet_end(&request);
    const std::vector<Line> lines = lines_with({});
    ck_assert_uint_eq(lines.size(), before + 3);
    ASSERT_CONTAINS(lines[before].text, "from handler: usec=2000000 ");
    ASSERT_TEXT(lines[before]["label"], "/login");
    expect_victim(lines[before + 1], "handler", "/login");
    expect_victim(lines[before + 2], "handler", "/login");
    ASSERT_CONTAINS(exported(LATMET_JSON), R"("holder_in":"handler","holder_label":"/login")");
}

TEST(a_span_has_a_blocker_only_if_one_slow_scope_on_its_own_thread_was_most_of_it) {
    watch_loop("burst=100; quick:limit=10s; backup:stuck=off; poll:idle=on");
    const auto scope = [](const char *name, uint64_t ns) {
        LATMET_SCOPE(name);
        advance(ns);
    };
    const Work innocents[] = {
        [&] { handle("/half", 2 * sec), advance(2 * sec); },
        [&] { handle("/one", 2 * sec), handle("/two", 2 * sec), handle("/three", 2 * sec); },
        [&] { scope("quick", 3 * sec); },
        [&] { scope("backup", 3 * sec); },
        [&] { scope("poll", 3 * sec); },
        [&] { std::thread(handle, "/elsewhere", 3 * sec).join(); },
        [&] {
            LATMET_SCOPE("iteration");
            scope("poll", 2 * sec);
            scope("backup", 2 * sec);
            advance(3 * sec);
        },
    };
    for (const Work &work : innocents) {
        latmet_span request = begin_request();
        work();
        latmet_end(&request);
        expect_unexplained(last_line());
    }
    latmet_span plain = LATMET_BEGIN("job");
    handle("/login", 3 * sec);
    latmet_end(&plain);
    expect_unexplained(last_line());
}

TEST(the_blocker_is_the_innermost_such_scope_and_outlasts_a_flood_of_short_slow_calls) {
    watch_loop("brief:limit=1ms; brief:burst=0");
    latmet_span request = begin_request();
    LATMET_STAGE(&request, "upstream");
    {
        LATMET_SCOPE("handler");
        latmet_scope_label("/login");
        LATMET_SCOPE("dns");
        advance(3 * sec);
    }
    for (int i = 0; i < 100; i++) {
        LATMET_SCOPE("brief");
        advance(2 * ms);
    }
    std::thread([&] { latmet_end(&request); }).join();
    expect_victim(line_with({"from request/upstream: "}), "handler/dns", "/login");
    expect_victim(line_with({"from request: "}), "handler/dns", "/login");
}

TEST(a_blockers_label_obeys_the_setting_of_its_own_row) {
    watch_loop();
    latmet_span request = begin_request();
    handle("secret", 2 * sec);
    latmet_end(&request);
    configure("handler:labels=off; slowest=0");
    ASSERT_LACKS(exported(LATMET_JSON), "secret");
    request = begin_request();
    LATMET_SCOPE("handler");
    latmet_scope_label("secret");
    advance(5 * sec);
    latmet_tick();
    expect_victim(line_with({"running in request"}), "handler", "");
    ASSERT_LACKS(exported(LATMET_JSON), "secret");
}

TEST(a_blocker_whose_row_hides_labels_does_not_show_that_of_the_scope_round_it) {
    watch_loop("connection:limit=1h; connection/handler:labels=off");
    LATMET_SCOPE("connection");
    latmet_scope_label("alice");
    latmet_span request = begin_request();
    handle("", 2 * sec);
    latmet_end(&request);
    expect_victim(last_line(), "connection/handler", "");
}

TEST(a_blocker_whose_line_is_held_back_counts_once_however_many_victims_it_has) {
    watch_loop("handler:burst=0; handler:stuck=1h");
    std::vector<latmet_span> requests{begin_request(), begin_request(), begin_request()};
    LATMET_SCOPE("handler");
    advance(5 * sec);
    latmet_tick();
    for (latmet_span &request : requests)
        latmet_cancel(&request);
    advance(10 * sec);
    latmet_tick();
    ASSERT_CONTAINS(last_line().text, "Suppressed 1 slow calls from handler");
}

TEST(a_blocker_that_is_still_open_has_one_line_before_those_of_its_victims) {
    watch_loop();
    std::vector<latmet_span> requests{begin_request(), begin_request()};
    LATMET_SCOPE("handler");
    latmet_scope_label("/login");
    advance(2 * sec);
    for (latmet_span &request : requests)
        latmet_end(&request);
    const std::vector<Line> lines = lines_with({});
    ck_assert_uint_eq(lines.size(), 3);
    ASSERT_CONTAINS(lines[0].text, "Still running in handler: usec=2000000 ");
    expect_victim(lines[1], "handler", "/login");
    expect_victim(lines[2], "handler", "/login");
}

namespace {

void expect_blocker_first(const std::string &settings) {
    skip_unless_system_calls_show();
    watch_loop(settings);
    Gate gate;
    const Actor loop("loop", [&] {
        for (int i = 0; i < 20; i++)
            begin_request();
        advance(sec);
        LATMET_SCOPE("handler");
        latmet_scope_label("/login");
        gate.pass();
    });
    gate.wait_until_reached();
    loop.wait_until_blocked();
    advance(4 * sec);
    tick(2);
    const std::vector<Line> lines = lines_with({"Still running"});
    ck_assert_uint_ge(lines.size(), 6);
    ASSERT_CONTAINS(lines[0].text, "in handler: ");
    ASSERT_TEXT(lines[0]["syscall"], "read");
    for (size_t i = 1; i < lines.size(); i++)
        expect_victim(lines[i], "handler", "/login", loop.id());
    const Snapshot snapshot;
    ASSERT_TEXT(str(snapshot.open[0].cause), "loop");
    ASSERT_TEXT(str(snapshot.open[0].holder_label), "/login");
    gate.open();
}

} // namespace

TEST(the_blocker_has_the_first_stuck_line_though_its_victims_are_older) {
    expect_blocker_first("");
}

TEST(the_blocker_has_the_first_stuck_line_even_before_it_is_stuck_itself) {
    expect_blocker_first("handler:stuck=1h");
}

TEST(a_span_whose_thread_sleeps_in_untimed_code_has_its_system_call_and_file) {
    watch_loop();
    const auto [stuck, slow] = lines_of_request([](Gate &gate) { gate.pass(); });
    for (const Line &line : {stuck, slow}) {
        ASSERT_TEXT(line["syscall"], "read");
        ASSERT_CONTAINS(line["file"], "pipe:[");
        ASSERT_TEXT(line["thread_name"], "loop");
        ASSERT_TEXT(line["thread"], stuck["thread"]);
        ASSERT_TEXT(line["cause"], "");
    }
}

TEST(a_span_does_not_get_a_wait_that_is_idle_or_belongs_to_another_request) {
    watch_loop("burst=100; handler:limit=off; handler:stuck=1h; next_event:idle=on");
    const auto in_scope = [](const char *name, const char *label) {
        return [=](Gate &gate) {
            LATMET_SCOPE(name);
            latmet_scope_label(label);
            gate.pass();
        };
    };
    const std::function<void(Gate &)> waits[] = {
        [](Gate &gate) {
            pollfd entry{gate.reach(), POLLIN, 0};
            poll(&entry, 1, -1);
        },
        [](Gate &gate) {
            const int poller = epoll_create1(0);
            epoll_event event{EPOLLIN, {}};
            epoll_ctl(poller, EPOLL_CTL_ADD, gate.reach(), &event);
            epoll_wait(poller, &event, 1, -1);
            close(poller);
        },
        in_scope("next_event", nullptr),
        in_scope("handler", "/login"),
    };
    for (const auto &wait : waits) {
        const auto [stuck, slow] = lines_of_request(wait);
        expect_unexplained(stuck);
        expect_unexplained(slow);
    }
    ASSERT_TEXT(lines_of_request(in_scope("handler", "/cart")).second["syscall"], "read");
}

TEST(a_span_gets_a_wait_that_has_ended_but_not_many_that_look_alike) {
    skip_unless_system_calls_show();
    watch_loop("stuck=off");
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    std::atomic<int> reads{0};
    {
        const Actor loop("loop", [&] {
            latmet_span request = begin_request();
            for (char order = 0; reads++, read(ends[0], &order, 1) == 1;) {
                if (order == 'e') {
                    latmet_end(&request);
                    request = begin_request();
                }
            }
        });
        int sent = 0;
        const auto wait_then_send = [&](int seconds, char order) {
            ck_assert(eventually([&] { return reads == sent + 1; }));
            observe_for(loop, seconds);
            sent += static_cast<int>(write(ends[1], &order, 1));
        };
        for (const char order : {'.', '.', 'e'})
            wait_then_send(2, order);
        wait_then_send(5, '.');
        wait_then_send(2, 'e');
        close(ends[1]);
    }
    const std::vector<Line> lines = lines_with({"from request"});
    expect_unexplained(lines.at(0));
    ASSERT_TEXT(lines.at(1)["syscall"], "read");
}
