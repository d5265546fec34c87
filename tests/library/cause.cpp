// cause=on: the verdict on why a call was slow, for real calls and for made-up figures.
#include "report/cause.hpp"
#include "library/fixture.hpp"
#include "os/time.hpp"
#include "support/build.hpp"

#include <atomic>
#include <sched.h>
#include <unistd.h>

using namespace test;

namespace {

constexpr uint64_t sleep_ns = 50 * ms;

// A call that got a slow line, with its times as the test measured them from outside.
struct MeasuredCall {
    std::string line;
    uint64_t wall_ns;
    uint64_t cpu_ns;

    // Whether so much of the time went one way that no other verdict can be right.
    bool is_mostly(uint64_t part_ns) const {
        const uint64_t timed_ns = std::stoull(line.substr(line.find(" usec=") + 6)) * us;
        return std::min(part_ns, timed_ns) >= wall_ns / 5 * 4;
    }
};

MeasuredCall measure(void (*call)()) {
    // On a busy machine, a thread that has just slept is the most likely to keep its CPU.
    usleep(3000);
    const uint64_t began_ns = latmet::os::monotonic_ns();
    const uint64_t cpu_before_ns = latmet::os::read_clock(CLOCK_THREAD_CPUTIME_ID);
    call();
    const uint64_t cpu_ns = latmet::os::read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
    const uint64_t wall_ns = latmet::os::monotonic_ns() - began_ns;
    const std::vector<LogLine> lines = take_lines();
    ck_assert_uint_eq(lines.size(), 1);
    return {lines[0].text, wall_ns, std::min(cpu_ns, wall_ns)};
}

// These two return the only right verdict on a call, or nothing if it was a close thing.
std::string judge_spinning(const MeasuredCall &call) {
    ASSERT_LACKS(call.line, " cause=waiting");
    if (call.is_mostly(call.cpu_ns))
        return "cpu";
    return call.is_mostly(call.wall_ns - call.cpu_ns) ? "preempted" : "";
}

std::string judge_sleeping(const MeasuredCall &call) {
    ASSERT_LACKS(call.line, " cause=cpu");
    // The kernel may have evicted a page, and one fault beside one sleep rightly gives "paging".
    const bool had_no_fault = call.line.find(" major_faults=0 ") != std::string::npos;
    const bool has_figures = call.line.find(" major_faults=") != std::string::npos;
    return call.is_mostly(sleep_ns) && (had_no_fault || !has_figures) ? "waiting" : "";
}

// Other programs compete for the CPU, so the right verdict differs from call to call. Every call
// must get its own right verdict, and calls go on until three have deserved `wanted`.
void expect_verdicts(const std::string &wanted, void (*call)(),
                     std::string (*judge)(const MeasuredCall &)) {
    static int lines_left = 90; // a process may write 100 in ten seconds
    for (int deserved = 0; deserved < 3;) {
        if (lines_left-- == 0)
            skip("the machine is too busy for three calls to deserve the verdict " + wanted);
        const MeasuredCall measured = measure(call);
        const std::string right = judge(measured);
        if (!right.empty())
            ASSERT_CONTAINS(measured.line, " cause=" + right);
        deserved += right == wanted ? 1 : 0;
    }
}

template <uint64_t Ns>
void spin_in_scope() {
    LATMET_SCOPE("call");
    spin_for(Ns);
}

void sleep_in_classic_timer() {
    DEF_TIMERS;
    START_TIMER;
    usleep(sleep_ns / us);
    END_TIMER2("classic");
}

void sleep_in_latency_timer() {
    DECL_LATENCY_TIMER;
    START_LATENCY_TIMER();
    usleep(sleep_ns / us);
    END_LATENCY_TIMER({9, 0});
}

void sleep_in_scope() {
    LATMET_SCOPE("scope");
    usleep(sleep_ns / us);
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
    return str(latmet::report::verdict_on(
        100 * ms, {cpu_ms * ms, latmet::never, 100 * ms, waits, preemptions, faults}));
}

// The verdict on a call of `usec`, whose two readings of usage were `between_usec` apart.
std::string verdict(uint64_t usec, uint64_t between_usec, uint64_t cpu_usec, uint64_t runqueue_usec,
                    uint32_t waits = 1, uint32_t faults = 0) {
    return str(latmet::report::verdict_on(
        usec * us, {cpu_usec * us, runqueue_usec * us, between_usec * us, waits, 0, faults}));
}

} // namespace

TEST(a_call_that_spins_gets_the_verdict_cpu) {
    watch_causes();
    expect_verdicts("cpu", spin_in_scope<2500 * us>, judge_spinning); // within one time slice
}

TEST(a_call_that_sleeps_gets_the_verdict_waiting_from_every_kind_of_macro) {
    watch_causes();
    for (const auto call : {sleep_in_classic_timer, sleep_in_latency_timer, sleep_in_scope})
        expect_verdicts("waiting", call, judge_sleeping);
    sleep_in_scope();
    const std::string line = take_lines().at(0).text;
    ASSERT_CONTAINS(line, "began=TIME cpu_usec=");
    ASSERT_LACKS(line, " waits=0 ");
}

TEST(a_call_that_spins_against_competitors_gets_the_verdict_preempted) {
    if (under_valgrind())
        skip("Valgrind runs one thread at a time");
    cpu_set_t one_cpu;
    CPU_ZERO(&one_cpu);
    CPU_SET(static_cast<unsigned>(sched_getcpu()), &one_cpu);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one_cpu, &one_cpu), 0);
    watch_causes();
    std::atomic<bool> stop{false};
    std::vector<std::thread> competitors(7);
    for (std::thread &competitor : competitors) {
        competitor = std::thread([&] {
            while (!stop)
                spin_for(ms);
        });
    }
    expect_verdicts("preempted", spin_in_scope<150 * ms>, judge_spinning);
    stop = true;
    for (std::thread &competitor : competitors)
        competitor.join();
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
    ASSERT_TEXT(str(latmet::report::verdict_on(ms, {1500 * us, latmet::never, 2500 * us, 1})), "");
}

TEST(work_before_a_short_sleep_does_not_make_its_cause_cpu) {
    if (under_valgrind())
        skip("Valgrind spends CPU time inside a call, to translate its code");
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
