// cause=on
#include "timers/cause.hpp"
#include "library/fixture.hpp"
#include "os/time.hpp"

#include <atomic>
#include <sched.h>
#include <unistd.h>

using namespace test;

namespace {

void spin() {
    spin_for(40 * ms);
}

// Shorter than a time slice, so that it can be had whole on a busy machine.
void spin_briefly() {
    usleep(3000);
    LATMET_SCOPE("call");
    spin_for(1500 * us);
}

// Other programs compete for the CPU too, and then `preempted` is the right verdict.
template <class Call>
bool gets_verdict(const std::string &verdict, Call call) {
    // Within the 100 lines that a process may write.
    for (int attempt = 0; attempt < 90; attempt++) {
        call();
        if (take_lines().at(0).text.find(" cause=" + verdict) != std::string::npos)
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

std::string guess(uint64_t cpu_ms, uint32_t waits, uint32_t preemptions, uint32_t faults) {
    return str(latmet::timers::verdict_on(
        100 * ms, {cpu_ms * ms, latmet::never, 100 * ms, waits, preemptions, faults}));
}

// Of a call of `usec`, between readings that were `between_usec` apart.
std::string verdict(uint64_t usec, uint64_t between_usec, uint64_t cpu_usec, uint64_t runqueue_usec,
                    uint32_t waits = 1, uint32_t faults = 0) {
    return str(latmet::timers::verdict_on(
        usec * us, {cpu_usec * us, runqueue_usec * us, between_usec * us, waits, 0, faults}));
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
    expect_line(LOG_WARNING, warning("scope", 2000, " steps=\"span=2000\""));
}

TEST(with_no_time_on_the_run_queue_the_verdict_is_a_guess) {
    ASSERT_TEXT(guess(90, 3, 9, 1), "cpu");
    ASSERT_TEXT(guess(60, 2, 0, 0), "cpu");
    ASSERT_TEXT(guess(50, 0, 12, 0), "preempted");
    ASSERT_TEXT(guess(1, 0, 1, 0), "preempted");
    ASSERT_TEXT(guess(1, 1, 2, 0), "waiting");
    ASSERT_TEXT(guess(5, 40, 0, 1), "waiting");
    ASSERT_TEXT(guess(5, 40, 0, 38), "paging");
}

TEST(the_verdict_follows_the_largest_share) {
    ASSERT_TEXT(verdict(1000, 1000, 400, 300), "cpu");
    ASSERT_TEXT(verdict(1000, 1000, 20, 500, 40), "preempted");
    ASSERT_TEXT(verdict(1000, 1000, 300, 300), "waiting");
    ASSERT_TEXT(verdict(1000, 1000, 300, 300, 40, 38), "paging");
    ASSERT_TEXT(verdict(1000, 1000, 300, 300, 0), "preempted");
}

TEST(there_is_no_verdict_that_the_time_before_the_call_could_have_made) {
    ASSERT_TEXT(verdict(1000, 2500, 1500, 0), "");
    ASSERT_TEXT(verdict(5000, 7000, 4000, 0), "");
    ASSERT_TEXT(verdict(5000, 7000, 2000, 0), "waiting");
    ASSERT_TEXT(verdict(100000, 102000, 51500, 0), "cpu");
    ASSERT_TEXT(str(latmet::timers::verdict_on(ms, {1500 * us, latmet::never, 2500 * us, 1})), "");
}

TEST(work_before_a_short_sleep_does_not_make_its_cause_cpu) {
    capture_log();
    configure("cause=on; sleep:limit=500us; burst=1000");
    for (int i = 0; i < 50; i++) {
        { LATMET_SCOPE("takes the reading"); }
        spin_for(1500 * us);
        LATMET_SCOPE("sleep");
        usleep(1000);
    }
    ck_assert_uint_eq(lines_waiting(), 50);
    for (const LogLine &line : take_lines())
        ASSERT_LACKS(line.text, "cause=cpu");
}
