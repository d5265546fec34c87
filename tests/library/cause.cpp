// cause=on
#include "library/fixture.hpp"
#include "log/lines.hpp"
#include "os/time.hpp"

#include <atomic>
#include <sched.h>
#include <unistd.h>

using namespace test;

namespace {

void spin() {
    for (const uint64_t end = latmet::os::monotonic_ns() + 40 * ms;
         latmet::os::monotonic_ns() < end;) {
    }
}

// Shorter than a time slice, so that it can be had whole on a busy machine.
void spin_briefly() {
    usleep(3000);
    LATMET_SCOPE("call");
    for (const uint64_t end = latmet::os::monotonic_ns() + 1500 * us;
         latmet::os::monotonic_ns() < end;) {
    }
}

// Other programs compete for the CPU too, and then `preempted` is the right verdict.
template <class Call>
bool gets_verdict(const std::string &verdict, Call call) {
    // Within the 100 lines that a process may write.
    for (int attempt = 0; attempt < 90; attempt++) {
        call();
        if (take_lines().at(0).text.ends_with(" cause=" + verdict))
            return true;
    }
    return false;
}

void sleep_in_classic_timer() {
    DEF_TIMERS;
    START_TIMER;
    usleep(50000);
    END_TIMER2("classic");
}

void sleep_in_latency_timer() {
    DECL_LATENCY_TIMER;
    START_LATENCY_TIMER();
    usleep(50000);
    END_LATENCY_TIMER({9, 0});
}

void sleep_in_scope() {
    LATMET_SCOPE("scope");
    usleep(50000);
}

void time_an_inner_call() {
    DEF_TIMERS;
    START_TIMER;
    usleep(1);
    END_TIMER2("inner");
}

void watch_causes() {
    capture_log();
    configure("cause=on; limit=1ms; burst=1000; interval=off");
}

std::string verdict(uint64_t cpu_ms, uint32_t waits, uint32_t preemptions, uint32_t faults) {
    return str(latmet::log::verdict_on(100 * ms, {cpu_ms * ms, waits, preemptions, faults, 1}));
}

} // namespace

TEST(a_call_that_spins_gets_the_verdict_cpu) {
    watch_causes();
    ck_assert(gets_verdict("cpu", spin_briefly));
}

TEST(a_call_that_sleeps_gets_the_verdict_waiting_from_every_kind_of_macro) {
    watch_causes();
    ck_assert(gets_verdict("waiting", sleep_in_classic_timer));
    ck_assert(gets_verdict("waiting", sleep_in_latency_timer));
    ck_assert(gets_verdict("waiting", sleep_in_scope));
    sleep_in_scope();
    const std::string line = take_lines().at(0).text;
    ASSERT_CONTAINS(line, "began=TIME cpu_usec=");
    ASSERT_LACKS(line, " waits=0 ");
}

TEST(a_call_that_spins_against_a_competitor_gets_the_verdict_preempted) {
    cpu_set_t one_cpu;
    CPU_ZERO(&one_cpu);
    CPU_SET(static_cast<unsigned>(sched_getcpu()), &one_cpu);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one_cpu, &one_cpu), 0);
    watch_causes();
    std::atomic<bool> stop{false};
    std::thread competitor([&] {
        while (!stop)
            spin();
    });
    const bool found = gets_verdict("preempted", [] {
        LATMET_SCOPE("call");
        spin();
    });
    stop = true;
    competitor.join();
    ck_assert(found);
}

TEST(an_inner_start_leaves_the_outer_calls_baseline_alone) {
    capture_log();
    configure("outer:cause=on; outer:limit=1ms; inner:limit=1ns");
    DEF_TIMERS;
    START_TIMER;
    for (int i = 0; i < 3; i++)
        usleep(5000);
    time_an_inner_call();
    END_TIMER2("outer");
    const std::vector<LogLine> lines = take_lines();
    ASSERT_LACKS(lines.at(0).text, "cause=");
    ck_assert_int_ge(std::stoi(lines.at(1).text.substr(lines.at(1).text.find("waits=") + 6)), 3);
}

TEST(spans_and_calls_begun_before_the_setting_have_no_cause) {
    use_fake_clock_and_log("limit=1ms");
    {
        LATMET_SCOPE("scope");
        configure("cause=on");
        latmet_span span = LATMET_BEGIN("span");
        advance(2 * ms);
        latmet_end(&span);
    }
    expect_line(LOG_WARNING, warning("span", 2000));
    expect_line(LOG_WARNING, warning("scope", 2000));
}

TEST(the_verdict_names_the_main_reason) {
    ASSERT_TEXT(verdict(90, 3, 9, 1), "cpu");
    ASSERT_TEXT(verdict(60, 2, 0, 0), "cpu");
    ASSERT_TEXT(verdict(50, 0, 12, 0), "preempted");
    ASSERT_TEXT(verdict(1, 0, 1, 0), "preempted");
    ASSERT_TEXT(verdict(1, 1, 2, 0), "waiting");
    ASSERT_TEXT(verdict(5, 40, 0, 1), "waiting");
    ASSERT_TEXT(verdict(5, 40, 0, 38), "paging");
}
