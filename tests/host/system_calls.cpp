// Runs each feature under a seccomp filter that allows only what latmet(7) lists for that feature.
#include "host/filters.hpp"
#include "store/rows.hpp"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <fcntl.h>
#include <thread>

using namespace test;

namespace {

void nothing() {}

void require_clocks_in_user_space() {
    const int status = status_with_only({}, nothing, [] {
        timespec time{};
        clock_gettime(CLOCK_MONOTONIC, &time);
        clock_gettime(CLOCK_REALTIME, &time);
    });
    if (status == killed_by_filter)
        skip("this machine's clock needs a system call");
}

void use_every_kind_of_name() {
    use_every_timer();
    LATMET_SCOPE(std::string("at run time"));
}

// A row takes memory for each power of two that its durations reach, as when a call is preempted.
void make_calls_of_every_length() {
    static std::atomic<uint64_t> now_ns;
    static std::atomic<uint64_t> step_ns;
    latmet_set_clock([](void *) -> uint64_t { return now_ns += step_ns; }, nullptr);
    for (step_ns = 1; step_ns < 100 * sec; step_ns += step_ns)
        use_every_kind_of_name();
    latmet_set_clock(nullptr, nullptr);
}

} // namespace

TEST(a_warm_call_makes_no_system_call) {
    require_clocks_in_user_space();
    for (const char *settings : {"", "clock=tsc", "monitor=on", "enabled=off"}) {
        const Work warm_up = [&] {
            configure("limit=off; log=none");
            configure(settings);
            make_calls_of_every_length();
        };
        const int status = status_with_only({}, warm_up, [] {
            for (int i = 0; i < 100000; i++)
                use_every_kind_of_name();
        });
        ck_assert_msg(status == 0, "status %d with \"%s\"", status, settings);
    }
}

TEST(the_filter_catches_a_first_call) {
    ck_assert_int_eq(status_with_only({}, nothing, use_every_timer), killed_by_filter);
}

#if defined(__x86_64__) || defined(__aarch64__)

namespace {

// Checks that `work` survives with `calls` allowed beside those of timing, and is killed without
// them.
void expect_needs(const Calls &calls, const char *settings, const Work &work) {
    const Work set_up = [&] {
        setenv("LATMET", settings, 1);
        dup2(creat("output", 0600), STDERR_FILENO);
    };
    const Work to_the_end = [&] {
        use_every_timer();
        work();
        exit(EXIT_SUCCESS);
    };
    if (!calls.empty())
        ck_assert_int_eq(status_with_only(timing, set_up, to_the_end), killed_by_filter);
    ck_assert_int_eq(status_with_only(timing + calls, set_up, to_the_end), 0);
}

void tick_twice_with_a_slow_call() {
    make_slow_call();
    latmet_tick();
    latmet_tick();
}

} // namespace

TEST(system_calls_of_timing_settings_ticks_and_statistics) {
    expect_needs({}, "log=none", [] {
        latmet_configure("interval=1ms");
        tick_twice_with_a_slow_call();
        latmet_stats stats{};
        stats.size = sizeof stats;
        if (latmet_get_stats("slow", &stats) != 0)
            _exit(EXIT_FAILURE);
    });
}

TEST(system_calls_of_log_stderr) {
    expect_needs(local_time + writing, "log=stderr", tick_twice_with_a_slow_call);
    ASSERT_CONTAINS(read_file("output"), "processing time from slow");
}

TEST(system_calls_of_log_syslog) {
    skip_if_instrumented("makes system calls of its own");
    const int listener = listen_to_syslog();
    expect_needs(local_time + to_syslog, "", tick_twice_with_a_slow_call);
    char line[256] = {};
    ck_assert_int_gt(read(listener, line, sizeof line - 1), 0);
    ASSERT_CONTAINS(line, "processing time from");
}

TEST(system_calls_of_cause) {
    expect_needs({SYS_getrusage}, "log=none; cause=on; limit=1ns", nothing);
}

TEST(a_scope_that_starts_half_way_through_a_change_of_settings_reads_no_usage) {
    expect_needs({}, "log=none", [] {
        // This is the row's state while another thread is enabling it.
        latmet::store::find_row("scope")->start_work.store_relaxed(
            latmet::store::StartWork::at_every_call);
        use_every_timer();
    });
}

TEST(system_calls_of_the_cycle_counter) {
    expect_needs({SYS_openat, SYS_read, SYS_close}, "log=none; clock=tsc", nothing);
}

TEST(system_calls_of_snapshots) {
    expect_needs(snapshots, "log=none", [] { _exit(take_snapshot()); });
    expect_needs(snapshots + writing, "log=none", [] { latmet_write(STDERR_FILENO, LATMET_TEXT); });
    ASSERT_CONTAINS(read_file("output"), "classic");
}

TEST(system_calls_of_the_report) {
    expect_needs(snapshots + writing + report, "log=none; report=report", nothing);
    ASSERT_CONTAINS(read_file("report"), "classic");
}

TEST(system_calls_of_publishing) {
    expect_needs(snapshots + writing + publishing, "log=none; publish=runs; monitor=off", [] {
        tick_twice_with_a_slow_call();
        _exit(EXIT_SUCCESS);
    });
    ck_assert_uint_eq(run_files_in("runs").size(), 2);
    expect_needs(snapshots + writing + publishing, "log=none; publish=runs; monitor=off",
                 tick_twice_with_a_slow_call);
    ck_assert_uint_eq(run_files_in("runs").size(), 2);
}

TEST(system_calls_of_the_monitor) {
    expect_needs(monitor, "log=none; monitor=on; period=1ms",
                 [] { latmet::os::Event().wait(0, latmet::os::monotonic_ns() + 20 * ms); });
}

namespace {

// Starts unfiltered threads that block on a mutex, a named lock and a pipe.
void start_waiters() {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static int ends[2];
    ck_assert_int_eq(pipe(ends) | pthread_mutex_lock(&mutex), 0);
    configure("log=none");
    std::thread([] {
        LATMET_SCOPE("plain");
        pthread_mutex_lock(&mutex);
    }).detach();
    std::thread([] { LATMET_LOCK("named", &mutex); }).detach();
    std::thread([] {
        LATMET_SCOPE("pipe");
        char byte = 0;
        _exit(static_cast<int>(read(ends[0], &byte, 1)));
    }).detach();
    ck_assert(eventually([] { return Snapshot().open.size == 3; }));
    dup2(creat("output", 0600), STDERR_FILENO);
}

// The monitor inherits the filter from the thread that starts it.
std::string log_of_waiters_with_only(const Calls &calls, const std::string &settings) {
    const std::string all = "stuck=5ms; period=5ms; limit=1ms; burst=100;" + settings;
    const int status = status_with_only(timing + calls, start_waiters, [&] {
        latmet_configure(all.c_str());
        for (int i = 0; i < 10; i++) {
            LATMET_SCOPE("slow");
            latmet::os::Event().wait(0, latmet::os::monotonic_ns() + 10 * ms);
            latmet_tick();
        }
        exit(EXIT_SUCCESS);
    });
    ck_assert_msg(status == 0, "status %d with \"%s\"", status, settings.c_str());
    return read_file("output");
}

} // namespace

TEST(observing_threads_needs_no_system_call_beyond_those_listed) {
    const Calls cause{SYS_getrusage};
    log_of_waiters_with_only({}, "");
    log_of_waiters_with_only(cause, "cause=on");
    log_of_waiters_with_only(monitor + cause, "monitor=on; cause=on");
    log_of_waiters_with_only(snapshots + writing + publishing + monitor, "publish=runs");
    const std::string log = log_of_waiters_with_only(local_time + writing + monitor + cause,
                                                     "log=stderr; monitor=on; cause=on");
    ASSERT_CONTAINS(log, " syscall=read\n");
    ASSERT_CONTAINS(log, " syscall=futex holder=");
    ASSERT_CONTAINS(log, " runqueue_usec=");
}

// This filter returns an error instead of killing. It spares the calls that no library can do
// without: the clock, futexes, and those that start and end a thread.
TEST(the_host_goes_on_when_a_filter_refuses_any_one_system_call) {
    skip_if_instrumented("makes system calls of its own");
    use_private_dev();
    const Calls vital{SYS_clock_gettime, SYS_futex, SYS_exit, SYS_rseq};
    for (const unsigned call : timing + local_time + writing + to_syslog + snapshots + publishing +
                                   monitor + Calls{SYS_getrusage}) {
        if (std::find(vital.begin(), vital.end(), call) != vital.end())
            continue;
        const int status = status_of_child([&] {
            setenv("LATMET", "publish=runs; period=1ms; cause=on; clock=tsc; report=report", 1);
            filter({call}, SECCOMP_RET_ERRNO | EPERM, SECCOMP_RET_ALLOW);
            errno = EDOM;
            use_every_timer();
            tick_twice_with_a_slow_call();
            take_snapshot();
            const bool errno_kept = errno == EDOM;
            usleep(3000);
            exit(errno_kept ? EXIT_SUCCESS : EXIT_FAILURE);
        });
        ck_assert_msg(status == 0, "status %d without system call %u", status, call);
    }
}

#else

TEST(system_calls_of_each_feature) {
    skip("the manual lists them by their 64-bit names");
}

#endif
