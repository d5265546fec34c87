// What latmet adds to a small daemon's memory, and what it says when the kernel refuses more.
#include "programs/subject.hpp"
#include "support/pattern.hpp"

#include <sys/resource.h>
#include <sys/stat.h>

using namespace test;

namespace {

Command small_daemon(const std::string &argument, const std::string &settings) {
    return {"env", "LATMET=log=stderr; " + settings, BUILD_ROOT "/tests/programs/small-daemon",
            argument};
}

// Returns the daemon's log, once that has `words`.
std::string log_with_locked_memory(const std::string &limit, const std::string &settings,
                                   const std::string &words) {
    rlimit own{};
    ck_assert_int_eq(getrlimit(RLIMIT_MEMLOCK, &own), 0);
    if (own.rlim_max < 8UL << 20)
        skip("this user may lock less than 8 MiB");
    const Process daemon(small_daemon(limit, settings));
    eventually([&] { return daemon.err().find(words) != std::string::npos; });
    ASSERT_CONTAINS(daemon.err(), words);
    return daemon.err();
}

} // namespace

TEST(ten_timers_map_at_most_512_kib) {
    const Outcome outcome = run(small_daemon("timers", "interval=1ms; limit=1s"));
    ASSERT_CONTAINS(outcome.err, "Average latency of timer_9");
    ASSERT_CONTAINS(outcome.err, "processing time from timer_0");
    ck_assert_uint_le(std::stoul(outcome.out), 512);
}

TEST(an_ordinary_user_who_locks_memory_under_the_usual_limit_gets_stuck_lines) {
    ck_assert_int_eq(chmod(".", 0777), 0);
    for (const std::string setting : {"monitor=on", "publish=runs"}) {
        const std::string log = log_with_locked_memory(
            "8192", setting + "; period=20ms; stuck=100ms", "Still running in hang");
        ASSERT_CONTAINS(log, " state=");
        ASSERT_LACKS(log, "locked memory");
    }
}

TEST(a_publication_that_cannot_lock_its_memory_names_the_limit) {
    ck_assert_int_eq(chmod(".", 0777), 0);
    const std::string log =
        log_with_locked_memory("+256", "publish=runs; monitor=off", "cannot publish");
    ck_assert(!matches_in(log, "cannot publish[^\n]*: raise the limit on locked memory").empty());
}

TEST(a_refusal_of_memory_names_the_limit_on_locked_memory_and_not_the_setting) {
    const std::string log = log_with_locked_memory("+128", "", "reached the bound on memory");
    ASSERT_CONTAINS(log, "raise the limit on locked memory (ulimit -l");
    ASSERT_LACKS(log, "memory setting");
}

TEST(a_monitor_that_cannot_lock_its_stack_names_the_limit) {
    log_with_locked_memory("+256", "monitor=on",
                           "cannot start the monitor: raise the limit on locked memory");
}
