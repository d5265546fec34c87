#include "library/fixture.hpp"
#include "log/queue.hpp"
#include "support/files.hpp"
#include "support/process.hpp"

#include <atomic>
#include <cerrno>
#include <fcntl.h>
#include <unistd.h>

using namespace test;

namespace {

std::atomic<bool> sink_is_open;
std::atomic<uint64_t> entered, written;

void blocking_logger(int /*priority*/, const char * /*line*/, void * /*arg*/) {
    entered++;
    while (!sink_is_open)
        usleep(1000);
    written++;
}

// Gives how many of four threads got through their slow calls while the sink was blocked.
int threads_that_go_on(int expected) {
    constexpr uint64_t calls_each = 2000;
    std::atomic<int> finished{0};
    std::thread workers([&] {
        on_threads(4, [&] {
            for (uint64_t i = 0; i < calls_each; i++) {
                advance(1 * sec);
                LATMET_RECORD(std::string(200, 'x'), 4 * sec);
            }
            finished++;
        });
    });
    ck_assert(eventually([&] { return finished >= expected && entered == 1; }));
    const int went_on = finished;
    const Snapshot blocked;
    ck_assert_uint_gt(blocked.health.lines_dropped, 0);
    ck_assert_uint_eq(entered + latmet::log::queued_lines() + blocked.health.lines_dropped +
                          blocked.health.lines_suppressed,
                      blocked.timers[0].totals.slow_count);
    sink_is_open = true;
    workers.join();
    ck_assert(
        eventually([] { return written + Snapshot().health.lines_dropped == 4 * calls_each; }));
    return went_on;
}

std::string standard_error_of(void (*work)()) {
    const int saved = dup(STDERR_FILENO);
    const int file = open("stderr", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    dup2(file, STDERR_FILENO);
    work();
    dup2(saved, STDERR_FILENO);
    close(file);
    close(saved);
    return read_file("stderr");
}

} // namespace

TEST(a_blocked_sink_holds_one_thread_and_every_line_is_accounted_for) {
    use_fake_clock();
    latmet_set_logger(blocking_logger, nullptr);
    configure("burst=100");
    ck_assert_int_eq(threads_that_go_on(3), 3);
}

TEST(a_blocked_sink_holds_no_thread_with_the_monitor_on) {
    use_fake_clock();
    latmet_set_logger(blocking_logger, nullptr);
    configure("burst=100; monitor=on");
    ck_assert_int_eq(threads_that_go_on(4), 4);
    configure("monitor=off");
}

TEST(a_logger_in_use_is_not_replaced) {
    latmet_set_logger(blocking_logger, nullptr);
    std::thread caller([] { LATMET_RECORD("call", 4 * sec); });
    ck_assert(eventually([] { return entered == 1; }));
    ck_assert_int_eq(latmet_set_logger(nullptr, nullptr), -EBUSY);
    ASSERT_CONTAINS(latmet_error(), "has not returned");
    sink_is_open = true;
    caller.join();
    LATMET_RECORD("call", 4 * sec);
    ck_assert_uint_eq(written, 2);
}

TEST(log_stderr_writes_whole_lines) {
    configure("log=stderr");
    const std::string text = standard_error_of([] { LATMET_RECORD("a\nb", 4 * sec); });
    ASSERT_CONTAINS(text,
                    "Warning: Note very large processing time from a\\nb: usec=4000000 began=");
    ck_assert_uint_eq(text.find('\n'), text.size() - 1);
}

TEST(a_logger_replaces_stderr_and_log_none_silences_it_too) {
    use_fake_clock_and_log("log=stderr");
    ASSERT_TEXT(standard_error_of([] { LATMET_RECORD("call", 4 * sec); }), "");
    expect_line(LOG_WARNING, warning("call", 4000000));
    configure("log=none");
    LATMET_RECORD("call", 4 * sec);
    ck_assert_uint_eq(Snapshot().totals("call").slow_count, 2);
}

TEST(the_longest_line_keeps_its_figures) {
    use_fake_clock_and_log();
    const std::string name(255, '\x01');
    {
        LATMET_SCOPE_LIMIT(name, 9 * sec);
        LATMET_SCOPE_LIMIT(name, 9 * sec);
        LATMET_SCOPE_LIMIT(name, 9 * sec);
        scope_taking(name, 4 * sec, name.c_str());
    }
    const std::string line = take_lines().at(0).text;
    ASSERT_CONTAINS(line, ": usec=4000000 began=TIME label=\"\\x01");
    ck_assert(line.ends_with("\\x01...\""));
}
