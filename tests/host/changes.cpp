// Loggers that call back into latmet, and settings and loggers that change while threads record.
#include "host/host.hpp"

#include <fcntl.h>
#include <thread>

using namespace test;

TEST(a_logger_may_use_timers_and_its_own_slow_calls_do_not_feed_it_for_ever) {
    static int lines;
    static int depth;
    use_fake_clock();
    set_logger([](const char *) {
        ck_assert_int_eq(++depth, 1);
        lines++;
        LATMET_SCOPE("logger");
        use_every_timer();
        advance(20 * sec); // slow, and past the rate limit
        depth--;
    });
    make_slow_call();
    ck_assert_int_eq(lines, 2);
    ck_assert_uint_eq(Snapshot().totals("logger").count, 2);
    ck_assert_uint_eq(Snapshot().health.lines_dropped, 1);
}

static void logger_calls_everything(const char *settings) {
    static std::atomic<int> failures{-1};
    set_logger([](const char *) {
        int failed = 0;
        for (const char *rule : {"monitor=off", "publish=runs; monitor=on", "publish=off"}) {
            failed += latmet_configure(rule) != 0 ? 1 : 0;
            latmet_tick();
        }
        failed += take_snapshot() != 0 ? 1 : 0;
        const auto replacement = [](int, const char *, void *) { failures = 100; };
        failures = failed + (latmet_set_logger(replacement, nullptr) != 0 ? 1 : 0);
    });
    configure(settings);
    make_slow_call();
    ck_assert(eventually([] { return failures != -1; }));
    ck_assert_int_eq(failures, 0);
    make_slow_call();
    ck_assert(eventually([] { return failures == 100; }));
}

TEST(a_logger_may_configure_tick_export_and_replace_itself) {
    logger_calls_everything("monitor=off");
}

TEST(a_logger_may_do_all_that_on_the_monitors_thread) {
    logger_calls_everything("monitor=on");
}

TEST(settings_changed_while_threads_record_lose_no_call) {
    set_logger([](const char *) {});
    std::atomic<uint64_t> calls{0};
    {
        const Repeaters recorders(3, [&] {
            use_every_timer();
            calls++;
        });
        const Repeaters reader(1, [] {
            take_snapshot();
            latmet_tick();
        });
        const Threads reloaders(2, [] {
            for (int i = 0; i < rounds(100); i++) {
                for (const char *rules :
                     {"limit=1ns; interval=1ms; stuck=1ms; cause=on; slowest=50; period=1ms",
                      "publish=runs", "limit=off; interval=off; cause=off; slowest=0; publish=off"})
                    latmet_configure(rules);
            }
        });
    }
    expect_every_timer_used(calls);
    ck_assert_uint_eq(Snapshot().health.failures, 0);
    ck_assert(run_files_in("runs").empty());
    configure("log=none");
}

TEST(a_publication_that_outlasts_the_end_of_publishing_removes_the_runs_files) {
    static thread_local bool stalls;
    static std::atomic<bool> has_stalled;
    static std::atomic<bool> may_go_on;
    const auto clock = [](void *) -> uint64_t {
        has_stalled = has_stalled || stalls;
        while (stalls && !may_go_on)
            usleep(1000);
        return sec;
    };
    latmet_set_clock(clock, nullptr);
    configure("publish=runs; monitor=off");
    LATMET_RECORD("call", 1);
    latmet_tick();
    ck_assert(!run_files_in("runs").empty());
    std::thread publisher([] {
        stalls = true;
        latmet_flush();
    });
    ck_assert(eventually([] { return has_stalled.load(); }));
    configure("publish=off");
    ck_assert(!run_files_in("runs").empty());
    may_go_on = true;
    publisher.join();
    ck_assert(run_files_in("runs").empty());
}

TEST(a_replaced_logger_is_never_called_again) {
    static std::atomic<bool> in_use[2];
    static std::atomic<int> lines;
    static std::atomic<int> late_lines;
    const auto logger = [](int, const char *, void *used) {
        sched_yield();
        lines++;
        late_lines += *static_cast<std::atomic<bool> *>(used) ? 0 : 1;
    };
    use_fake_clock();
    in_use[0] = true;
    ck_assert_int_eq(latmet_set_logger(logger, &in_use[0]), 0);
    const Repeaters recorders(3, [] {
        advance(11 * sec);
        make_slow_call();
    });
    // On a busy machine each change can take a second, since it writes the other threads' lines.
    const time_t deadline = time(nullptr) + 10;
    for (int changes = 0; (changes < rounds(400) && time(nullptr) < deadline) || lines < 100;
         usleep(100)) {
        in_use[(changes + 1) % 2] = true;
        if (latmet_set_logger(logger, &in_use[(changes + 1) % 2]) == 0)
            in_use[changes++ % 2] = false;
    }
    configure("log=none");
    ck_assert_int_eq(late_lines, 0);
}

TEST(a_thread_gets_out_of_a_slow_sink_that_others_keep_fed) {
    static std::atomic<int> lines;
    use_fake_clock();
    // Another thread adds a line while each is written.
    set_logger([](const char *) {
        lines++;
        advance(11 * sec);
        const Threads other(1, [] { make_slow_call(); });
        usleep(1000);
    });
    make_slow_call();
    const int before = lines;
    ck_assert_int_gt(before, 1);
    capture_log();
    ck_assert_uint_eq(take_lines().size(), 1);
    ck_assert_uint_eq(Snapshot().totals("slow").count, before + 1);
}

// The ticker has its own table of descriptors, so a logger that ran on it would find its files
// closed.
TEST(a_tick_that_outlives_the_monitor_does_not_call_the_logger) {
    static const int descriptor = creat("log", 0600);
    static std::atomic<int> lines;
    static std::atomic<int> lines_without;
    static std::atomic<bool> ticking;
    static std::atomic<bool> stopped;
    set_logger([](const char *) {
        lines_without += fcntl(descriptor, F_GETFD) < 0 ? 1 : 0;
        lines++;
    });
    static std::atomic<uint64_t> now_ns;
    const auto clock = [](void *) {
        if (gettid() != getpid() && !ticking.exchange(true))
            wait_for(stopped);
        return now_ns.load();
    };
    latmet_set_clock(clock, nullptr);
    latmet_span span = LATMET_BEGIN("stuck");
    now_ns = 11 * sec;
    configure("monitor=on; period=1ms");
    wait_for(ticking);
    configure("monitor=off"); // abandons the held tick, which later finds the stuck call
    stopped = true;
    // The next thread to call into latmet writes the line.
    ck_assert(eventually([] { return usleep(20000) == 0 && take_snapshot() == 0 && lines == 1; }));
    ck_assert_int_eq(lines_without, 0);
    latmet_cancel(&span);
}

TEST(stopping_the_monitor_abandons_a_blocked_sink_and_leaves_no_other_thread) {
    skip_if_instrumented("may have threads of its own");
    const int status = status_of_child([] {
        configure("monitor=on");
        block_the_sink();
        for (int i = 0; i < 20; i++) {
            configure("monitor=off");
            make_slow_call();
            configure("monitor=on");
        }
        configure("monitor=off");
        ck_assert(eventually([] { return thread_count() == 2; }));
    });
    ck_assert_int_eq(status, 0);
}

TEST(copies_of_a_span_ended_on_many_threads_at_once_count_once) {
    configure("log=none");
    std::vector<latmet_span> spans(static_cast<size_t>(rounds(20000)));
    for (latmet_span &span : spans)
        span = LATMET_BEGIN("shared");
    {
        const Repeaters reuser(1, use_every_timer);
        const Threads enders(3, [&] {
            for (latmet_span copy : spans)
                latmet_end(&copy);
        });
    }
    const Snapshot snapshot;
    ck_assert_uint_eq(snapshot.totals("shared").count, spans.size());
    expect_every_timer_used(snapshot.counter("counter"));
}
