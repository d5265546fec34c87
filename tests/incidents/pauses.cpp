// A process that is stopped, and one that only looks so.
#include "incidents/stage.hpp"
#include "os/time.hpp"
#include "settings/layers.hpp"

#include <csignal>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

using namespace test;

namespace {

const std::string settings = "monitor=on; period=100ms; stuck=500ms; limit=400ms; cause=on";

// Stops a child for 0.8 s once it has written the file "ready", and then writes "resumed".
void expect_to_pass_after_a_stop(const Work &work) {
    skip_if_instrumented("stops and resumes threads in its own way");
    const pid_t child = start_child(work);
    ck_assert(eventually([] { return access("ready", F_OK) == 0; }));
    kill(child, SIGSTOP);
    waitpid(child, nullptr, WUNTRACED);
    usleep(800000);
    kill(child, SIGCONT);
    write_file("resumed", "");
    ck_assert_int_eq(wait_for_child(child), 0);
}

} // namespace

TEST(a_stopped_process_gets_one_line_no_stuck_line_and_the_cause_paused) {
    expect_to_pass_after_a_stop([] {
        watch(settings);
        // One ends at once on resuming, and one is still open at the next ticks.
        usleep(150000);
        std::atomic<bool> has_begun{false};
        const Actor quick("quick", [&] {
            LATMET_SCOPE("quick");
            const uint64_t end_ns = latmet::os::monotonic_ns() + 790 * ms;
            for (has_begun = true; latmet::os::monotonic_ns() < end_ns;)
                usleep(1000);
        });
        wait_for(has_begun);
        {
            LATMET_SCOPE("lingering");
            write_file("ready", "");
            eventually([] { return access("resumed", F_OK) == 0; });
            latmet_tick();
        }
        ASSERT_TEXT(line_with({"from quick"})["cause"], "paused");
        ASSERT_TEXT(line_with({"from lingering"})["cause"], "paused");
        ASSERT_LACKS(line_with({"from lingering"}).text, "state=");
        const Line pause = line_with({"The process was paused:"});
        ck_assert_uint_ge(pause.number("max_usec"), 790000);
        ck_assert_uint_le(pause.number("max_usec") - pause.number("min_usec"), 100000);
        ck_assert_uint_eq(lines_with({}).size(), 3);
    });
}

TEST(a_call_that_hangs_on_after_a_pause_is_stuck) {
    expect_to_pass_after_a_stop([] {
        watch(settings);
        LATMET_SCOPE("hang");
        usleep(50000);
        write_file("ready", "");
        ck_assert_uint_ge(line_with({"Still running in hang"}).number("usec"), 1200000);
    });
}

TEST(a_stop_in_the_middle_of_a_tick_is_a_pause_too) {
    expect_to_pass_after_a_stop([] {
        // Each tick takes longer than the period.
        watch("publish=runs; period=1ms; stuck=500ms; limit=400ms");
        for (int row = 0; row < 5000; row++)
            LATMET_RECORD("row" + std::to_string(row), ms);
        {
            LATMET_SCOPE("call");
            write_file("ready", "");
            eventually([] { return access("resumed", F_OK) == 0; });
        }
        ASSERT_TEXT(line_with({"from call"})["cause"], "paused");
        usleep(50000);
        ck_assert_uint_eq(lines_with({}).size(), 2);
    });
}

TEST(a_tick_that_is_held_up_is_no_pause) {
    watch("monitor=on; period=10ms; limit=100ms");
    {
        LATMET_SCOPE("call");
        // A tick reads the settings.
        const latmet::settings::InForce held;
        usleep(400000);
    }
    line_with({"from call"});
    usleep(30000);
    ck_assert(lines_with({"paused"}).empty());
}

TEST(a_starved_monitor_is_no_pause) {
    skip_if_instrumented("has waits of its own");
    const int status = status_of_child([] {
        pin_to(static_cast<unsigned>(sched_getcpu()));
        watch("monitor=on; period=10ms; limit=50ms; burst=100");
        usleep(50000);
        const sched_param none{};
        for (const std::string &thread : files_in("/proc/self/task")) {
            if (read_file("/proc/self/task/" + thread + "/comm") == "latmet-tick\n")
                ck_assert_int_eq(sched_setscheduler(std::stoi(thread), SCHED_IDLE, &none), 0);
        }
        setpriority(PRIO_PROCESS, 0, -20);
        for (int i = 0; i < 3; i++) {
            LATMET_SCOPE("spin");
            spin_for(300 * ms);
        }
        usleep(50000);
        ck_assert(eventually([] { return lines_with({"from spin"}).size() == 3; }));
        ck_assert(lines_with({"paused"}).empty());
    });
    ck_assert_int_eq(status, 0);
}

TEST(a_cgroup_v1_freezer_is_a_pause_too) {
    skip_if_instrumented("stops and resumes threads in its own way");
    const std::string group = "/sys/fs/cgroup/freezer/latmet-test-" + std::to_string(getpid());
    if (mkdir(group.c_str(), 0700) != 0)
        skip("it needs root, and the freezer of cgroup v1");
    const pid_t child = start_child([] {
        watch(settings);
        // The clock goes on while the call is frozen, so it ends as soon as it thaws.
        usleep(150000);
        {
            LATMET_SCOPE("quick");
            const uint64_t end_ns = latmet::os::monotonic_ns() + 700 * ms;
            write_file("ready", "");
            while (latmet::os::monotonic_ns() < end_ns || access("frozen", F_OK) != 0)
                usleep(1000);
        }
        ASSERT_TEXT(line_with({"from quick"})["cause"], "paused");
    });
    write_file(group + "/cgroup.procs", std::to_string(child));
    eventually([] { return access("ready", F_OK) == 0; });
    write_file(group + "/freezer.state", "FROZEN");
    eventually([&] { return read_file(group + "/freezer.state") == "FROZEN\n"; });
    write_file("frozen", "");
    usleep(1500000);
    write_file(group + "/freezer.state", "THAWED");
    const int status = wait_for_child(child);
    ck_assert_int_eq(rmdir(group.c_str()) | status, 0);
}
