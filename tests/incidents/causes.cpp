// The cause of a slow or stuck call, with the real scheduler.
#include "incidents/stage.hpp"

#include <sched.h>
#include <sys/resource.h>

using namespace test;

TEST(a_starved_call_is_preempted_and_has_the_kernels_time_on_the_run_queue) {
    skip_if_instrumented("has waits of its own");
    watch("cause=on; limit=10ms; burst=100");
    pin_to(static_cast<unsigned>(sched_getcpu()));
    std::atomic<bool> stop{false};
    const Actor spinner("spinner", [&] {
        while (!stop) {
        }
    });
    const auto kernel_usec = [] {
        const std::string figures = read_file("/proc/thread-self/schedstat");
        return std::stoull(figures.substr(figures.find(' '))) / 1000;
    };
    std::vector<uint64_t> expected_usec;
    const Actor starved("starved", [&] {
        setpriority(PRIO_PROCESS, 0, 19);
        while (expected_usec.size() < 5) {
            const uint64_t before = kernel_usec();
            {
                LATMET_SCOPE("work");
                usleep(100);
                spin_for(2 * ms);
            }
            if (lines_with({}).size() > expected_usec.size())
                expected_usec.push_back(kernel_usec() - before);
        }
        stop = true;
    });
    wait_for(stop);
    for (size_t i = 0; i < expected_usec.size(); i++) {
        const Line line = lines_with({}).at(i);
        ASSERT_TEXT(line["cause"], "preempted");
        // The kernel's figure also has any wait just outside the call.
        ck_assert_uint_le(line.number("runqueue_usec"), expected_usec[i]);
        ck_assert_uint_ge(line.number("runqueue_usec") + 3000, line.number("usec") * 9 / 10);
    }
}

TEST(a_stuck_call_that_spins_and_one_that_is_starved_have_different_causes) {
    skip_if_instrumented("runs threads in its own way");
    watch(watchful + "cause=on; stuck=300ms");
    std::atomic<bool> is_over{false};
    const auto cpu = static_cast<unsigned>(sched_getcpu());
    const auto spin = [&](const char *name, int policy, int nice) {
        pin_to(cpu);
        const sched_param none{};
        setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), nice);
        LATMET_SCOPE(name);
        sched_setscheduler(0, policy, &none);
        while (!is_over) {
        }
    };
    const Actor spinner("spinner", [&] { spin("spin", SCHED_OTHER, -20); });
    const Actor starved("starved", [&] { spin("starve", SCHED_IDLE, 19); });
    const Line spinning = line_with({"Still running in spin", "cause="});
    const Line starving = line_with({"Still running in starve", "cause="});
    is_over = true;
    ASSERT_TEXT(starving["cause"], "preempted");
    ck_assert_uint_lt(starving.number("cpu_usec"), starving.number("usec") / 10);
    // Other programs may be using that CPU too, and then the spinner is partly starved itself.
    const bool mostly_ran = spinning.number("cpu_usec") > spinning.number("usec") / 2;
    ck_assert(spinning["cause"] == "cpu" || (!mostly_ran && spinning["cause"] == "preempted"));
    ck_assert_uint_gt(spinning.number("cpu_usec"), starving.number("cpu_usec"));
}

TEST(a_stuck_call_that_sleeps_has_the_cause_waiting_and_only_with_the_setting) {
    skip_if_instrumented("runs threads in its own way");
    watch(watchful + "stuck=200ms; explained:cause=on");
    Gate gate;
    const auto pass_in = [&](const char *name) {
        LATMET_SCOPE(name);
        gate.pass();
    };
    const Actor explained("explained", [&] { pass_in("explained"); });
    const Actor plain("plain", [&] { pass_in("plain"); });
    const Line line = line_with({"Still running in explained", "cause=waiting"});
    ck_assert_uint_lt(line.number("cpu_usec"), line.number("usec") / 2);
    ASSERT_LACKS(line_with({"Still running in plain"}).text, "cause");
    gate.open();
}
