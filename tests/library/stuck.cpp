// Calls that have not returned, and the monitor that finds them.
#include "library/fixture.hpp"
#include "support/files.hpp"
#include "support/process.hpp"

#include <atomic>
#include <csignal>
#include <unistd.h>

using namespace test;

namespace {

std::string still_running(const std::string &path, uint64_t seconds, const std::string &rest = "",
                          pid_t thread = gettid()) {
    return "Still running in " + path + ": usec=" + std::to_string(seconds * 1000000) +
           " began=TIME thread=" + std::to_string(thread) + rest;
}

std::vector<std::string> monitor_threads() {
    std::vector<std::string> found;
    for (const std::string &thread : files_in("/proc/self/task")) {
        if (read_file_or_empty("/proc/self/task/" + thread + "/comm").starts_with("latmet-"))
            found.push_back("/proc/self/task/" + thread);
    }
    return found;
}

} // namespace

TEST(a_blocked_read_is_reported_as_its_age_doubles_and_is_not_interrupted) {
    use_fake_clock_and_log("stuck=1s; limit=1s");
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    std::atomic<pid_t> thread{0};
    ssize_t result = 0;
    std::thread reader([&] {
        LATMET_SCOPE("read");
        latmet_scope_label("pipe");
        thread = gettid();
        char byte;
        result = read(ends[0], &byte, 1);
    });
    ck_assert(eventually([&] { return thread != 0; }));
    for (uint64_t seconds = 1; seconds <= 12; seconds++) {
        tick_at(seconds);
        if (seconds == 1 || seconds == 2 || seconds == 4 || seconds == 8)
            expect_line(LOG_WARNING, still_running("read", seconds, " label=\"pipe\"", thread));
        expect_no_line();
    }
    ck_assert_int_eq(write(ends[1], "x", 1), 1);
    reader.join();
    ck_assert_int_eq(result, 1);
    expect_line(LOG_WARNING, warning("read", 12000000, " label=\"pipe\""));
}

TEST(only_the_deepest_overdue_scope_of_a_thread_is_reported) {
    use_fake_clock_and_log("limit=off; loop:stuck=off");
    LATMET_SCOPE("loop");
    LATMET_SCOPE("request");
    {
        LATMET_SCOPE("db");
        set_time(9 * sec);
        LATMET_SCOPE("young");
        tick_at(10);
        expect_line(LOG_WARNING, still_running("loop/request/db", 10));
        tick_at(11);
        expect_no_line();
    }
    tick_at(12);
    expect_line(LOG_WARNING, still_running("loop/request", 12));
}

TEST(spans_and_latency_timers_are_reported_and_classic_timers_are_not) {
    use_fake_clock_and_log("limit=off; interval=off");
    DEF_TIMERS;
    DECL_LATENCY_TIMER;
    START_TIMER;
    for (uint64_t start = 0; start <= 100; start += 100) {
        set_time(start * sec);
        START_LATENCY_TIMER();
        latmet_span span = LATMET_BEGIN("span");
        tick_at(start + 9);
        expect_no_line();
        tick_at(start + 45);
        expect_line(LOG_WARNING, still_running(__func__, 45));
        expect_line(LOG_WARNING, still_running("span", 45));
        tick_at(start + 79);
        expect_no_line();
        latmet_end(&span);
        END_LATENCY_TIMER({1, 0});
    }
}

TEST(stuck_lines_share_the_rate_limit) {
    use_fake_clock_and_log("burst=2");
    for (int i = 0; i < 10; i++)
        LATMET_BEGIN("span");
    tick_at(10);
    ck_assert_uint_eq(take_lines().size(), 2);
    configure("stuck=off");
    tick_at(20);
    expect_line(LOG_WARNING, "Suppressed 8 slow calls from span: worst_usec=10000000");
}

TEST(a_tick_puts_off_the_periodic_lines_that_do_not_fit_the_queue) {
    use_fake_clock_and_log("monitor=on; period=1ms; interval=1s");
    for (int row = 0; row < 3000; row++)
        LATMET_RECORD("row" + std::to_string(row), 0);
    set_time(1 * sec);
    ck_assert(eventually([] { return lines_waiting() == 3000; }));
    configure("monitor=off");
    ck_assert_uint_eq(take_lines().size(), 3000);
    ck_assert_uint_eq(Snapshot().health.lines_dropped, 0);
}

TEST(the_monitor_is_two_threads_that_a_setting_starts_and_stops) {
    use_fake_clock_and_log("period=1h");
    LATMET_BEGIN("span");
    ck_assert_uint_eq(monitor_threads().size(), 0);
    configure("monitor=on");
    ck_assert(eventually([] { return monitor_threads().size() == 2; }));
    set_time(10 * sec);
    configure("period=1ms");
    ck_assert(eventually([] { return lines_waiting() == 1; }));
    expect_line(LOG_WARNING, still_running("span", 10));
    configure("monitor=off");
    ck_assert(eventually([] { return monitor_threads().empty(); }));
}

TEST(with_the_monitor_on_no_timed_call_enters_the_sink) {
    static std::atomic<pid_t> writer;
    latmet_set_logger([](int, const char *, void *) { writer = gettid(); }, nullptr);
    configure("monitor=on; period=1h");
    LATMET_RECORD("call", 4 * sec);
    ck_assert(eventually([] { return writer != 0; }));
    ck_assert_int_ne(writer, gettid());
    configure("monitor=off");
    LATMET_RECORD("call", 4 * sec);
    ck_assert_int_eq(writer, gettid());
}
