// A process can always exit, and with the status that it chose.
#include "host/host.hpp"

#include <csignal>
#include <sys/time.h>

using namespace test;

TEST(exit_while_four_threads_record_is_clean) {
    for (int i = 0; i < rounds(60); i++) {
        const int status = status_of_child([&] {
            set_logger([](const char *) {});
            configure("limit=1us; interval=1ms; report=report.json");
            configure(i % 2 == 0 ? "" : "publish=runs; period=1ms");
            const Repeaters recorders(4, use_every_timer);
            const Repeaters reader(1, [] { take_snapshot(); });
            // Lines that come once the logger has been retired must not reach the machine's log.
            configure("log=stderr");
            ck_assert_ptr_nonnull(freopen("lines", "w", stderr));
            exit(EXIT_SUCCESS);
        });
        ck_assert_msg(status == 0, "status %d: %.2000s", status, read_file("lines").c_str());
        ASSERT_CONTAINS(read_file("report.json"), "\"scope/inner\"");
        ck_assert_int_eq(unlink("report.json"), 0);
        ck_assert(run_files_in("runs").empty());
    }
}

static void run_a_detached_thread() {
    static std::atomic<bool> done;
    const auto run = [](void *) -> void * {
        use_every_timer();
        done = true;
        return nullptr;
    };
    done = false;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_t thread;
    if (pthread_create(&thread, &attributes, run, nullptr) != 0)
        _exit(EXIT_FAILURE);
    pthread_attr_destroy(&attributes);
    wait_for(done);
}

TEST(exit_while_threads_start_and_change_the_settings_is_clean) {
    for (int i = 0; i < rounds(60); i++) {
        const int status = status_of_child([] {
            configure("log=none; period=1ms");
            // ThreadSanitizer takes a thread for leaked if the exit comes before its join.
            configure(under_tsan ? "monitor=off" : "");
            const Repeaters starter(1, run_a_detached_thread);
            const Repeaters reloader(1, [] {
                latmet_configure("publish=runs");
                latmet_tick();
                latmet_configure("publish=off");
            });
            exit(3);
        });
        ck_assert_int_eq(status, 3);
        ck_assert(run_files_in("runs").empty());
    }
}

static void exit_abandons_a_blocked_sink(const char *settings) {
    const int status = status_of_child([&] {
        configure(settings);
        block_the_sink();
        for (int i = 0; i < 10; i++)
            make_slow_call();
        exit(3);
    });
    ck_assert_int_eq(status, 3);
    ASSERT_CONTAINS(read_file("report"), "slow");
}

TEST(exit_abandons_a_sink_that_blocks_a_thread_of_the_host) {
    exit_abandons_a_blocked_sink("report=report");
}

TEST(exit_abandons_a_sink_that_blocks_the_monitor) {
    exit_abandons_a_blocked_sink("report=report; publish=runs; period=1ms");
    ck_assert(run_files_in("runs").empty());
}

TEST(a_logger_may_exit) {
    for (const char *settings : {"monitor=off", "monitor=on"}) {
        const int status = status_of_child([&] {
            configure(settings);
            configure("report=report");
            set_logger([](const char *) { exit(3); });
            make_slow_call();
            sleep_for_good();
        });
        ck_assert_int_eq(status, 3);
        ck_assert_int_eq(unlink("report"), 0);
    }
}

// exit is not async-signal-safe, but many daemons call it from a handler. If it hung, the daemon
// could not be stopped.
TEST(exit_from_a_signal_handler_that_interrupts_latmet_does_not_hang) {
    skip_if_instrumented("takes locks of its own at exit");
    const Work close_a_window = [] {
        advance(sec);
        LATMET_RECORD("periodic", 0);
    };
    const Work steps[] = {use_every_timer, [] { latmet_configure("burst=3"); }, close_a_window};
    for (int i = 0; i < 75; i++) {
        const int status = status_of_child([&] {
            configure("log=none; limit=1ns; periodic:interval=1s; report=report");
            if (i % 3 == 2)
                use_fake_clock();
            use_every_timer();
            signal(SIGPROF, [](int) { exit(3); }); // NOLINT(bugprone-signal-handler)
            const itimerval soon{{0, 0}, {0, 1000}};
            setitimer(ITIMER_PROF, &soon, nullptr);
            for (;;)
                steps[i % 3]();
        });
        ck_assert_int_eq(status, 3);
    }
}

TEST(exit_during_a_slow_tick_still_removes_the_published_files) {
    const int status = status_of_child([] {
        static std::atomic<bool> slow{false};
        static std::atomic<int> slow_readings{0};
        const auto clock = [](void *) -> uint64_t {
            if (!slow || gettid() == getpid() || slow_readings != 0)
                return 0;
            // A tick reads the clock for its snapshot, after it has made its lock file and before
            // it writes.
            if (!run_files_in("runs").empty() && slow_readings++ == 0)
                usleep(300000);
            return 0;
        };
        latmet_set_clock(clock, nullptr);
        configure("publish=runs; period=1ms");
        slow = true;
        ck_assert(eventually([] { return slow_readings != 0; }));
        exit(EXIT_SUCCESS);
    });
    ck_assert_int_eq(status, 0);
    ck_assert(run_files_in("runs").empty());
}

static void expect_calls_from_all_of_a_life(const char *program) {
    Command command{"env", "LATMET=report=report.prom; log=stderr"};
    if (emulator() != nullptr)
        command.emplace_back(emulator());
    command.push_back(std::string(BUILD_ROOT "/tests/host/") + program);
    ASSERT_TEXT(output_of(command), "");
    const std::string report = read_file("report.prom");
    for (const std::string row :
         {"first_constructor", "static_constructor", "main", "thread_local_destructor",
          "exit_handler", "static_destructor", "last_destructor"})
        ASSERT_CONTAINS(report, "latmet_duration_seconds_count{timer=\"" + row + "\"} 1\n");
    ASSERT_CONTAINS(report, "latmet_misuse_total 0\n");
}

TEST(timers_work_in_constructors_and_destructors_with_the_shared_library) {
    expect_calls_from_all_of_a_life("whole-life-shared");
}

TEST(timers_work_in_constructors_and_destructors_with_the_static_library) {
    expect_calls_from_all_of_a_life("whole-life-static");
}
