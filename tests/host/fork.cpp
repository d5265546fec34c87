// A fork child starts afresh, whatever the parent's threads were doing.
#include "host/host.hpp"
#include "settings/layers.hpp"

#include <mutex>
#include <optional>
#include <sys/socket.h>
#include <syslog.h>

using namespace test;

static void latency_calls(int count) {
    DECL_LATENCY_TIMER;
    for (int i = 0; i < count; i++) {
        START_LATENCY_TIMER();
        advance(100 * ms);
        END_LATENCY_TIMER(timespec_t{1, 0});
    }
}

TEST(a_grandchild_has_only_its_own_calls_and_its_periodic_lines_come) {
    use_fake_clock();
    capture_log();
    latency_calls(3);
    const std::string run = str(Snapshot().source.run);
    const Work grandchild = [&] {
        latency_calls(10);
        const Snapshot snapshot;
        ck_assert_uint_eq(snapshot.totals("latency_calls").count, 10);
        ck_assert_uint_eq(snapshot.uptime_ns, sec);
        ck_assert(str(snapshot.source.run) != run);
        expect_line(LOG_INFO, "Average latency of latency_calls: avg_usec=100000.000 count=10 "
                              "p50_usec=100000.000 p99_usec=100000.000 max_usec=100000.000 slow=0 "
                              "window_sec=1.000");
    };
    ck_assert_int_eq(status_of_child([&] { _exit(status_of_child(grandchild)); }), 0);
    ck_assert_uint_eq(Snapshot().totals("latency_calls").count, 3);
}

TEST(a_child_keeps_the_settings_and_nothing_of_the_statistics) {
    capture_log();
    configure("limit=off; slow:limit=1s; slow:burst=1");
    use_every_timer();
    make_slow_call();
    make_slow_call();
    latmet_end(nullptr);
    take_lines();
    const int status = status_of_child([] {
        const Snapshot empty;
        ck_assert(empty.timers.empty() && empty.counters.empty() && empty.slow_calls.empty());
        ck_assert_uint_eq(empty.health.lines_suppressed + empty.health.misuse, 0);
        use_every_timer();
        expect_every_timer_used(1);
        make_slow_call();
        make_slow_call();
        ck_assert_uint_eq(take_lines().size(), 1);
    });
    ck_assert_int_eq(status, 0);
    configure("log=none");
}

TEST(calls_open_on_the_forking_thread_end_in_the_child_and_those_of_others_vanish) {
    use_fake_clock();
    std::atomic<bool> opened{false};
    std::atomic<bool> done{false};
    const Threads other(1, [&] {
        LATMET_SCOPE("other");
        latmet_span span = LATMET_BEGIN("other_span");
        opened = true;
        wait_for(done);
        latmet_end(&span);
    });
    wait_for(opened);
    DECL_LATENCY_TIMER;
    DEF_TIMERS;
    START_TIMER;
    START_LATENCY_TIMER();
    latmet_span span = LATMET_BEGIN("span");
    pid_t child = 0;
    {
        LATMET_SCOPE("scope");
        advance(2 * ms);
        child = fork();
        LATMET_SCOPE("inner");
    }
    latmet_end(&span);
    END_LATENCY_TIMER(timespec_t{1, 0});
    END_TIMER2("classic");
    const Snapshot snapshot;
    for (const char *row : {"scope", "span", "classic", __func__})
        ASSERT_SUM(snapshot.totals(row).total_ns, 2 * ms);
    ck_assert_uint_eq(snapshot.totals("scope/inner").count, 1);
    ck_assert_uint_eq(snapshot.open.size, child == 0 ? 0 : 2);
    if (child == 0)
        _exit(EXIT_SUCCESS);
    done = true;
    ck_assert_int_eq(wait_for_child(child), 0);
}

// Returns how many children wrote their line. A child drops its line only if the fork gave up
// waiting for the sink.
static int fork_amid_threads(int forks) {
    use_fake_clock();
    configure("limit=off; slow:limit=1s; child:limit=1s; interval=1s; cause=on");
    const Repeaters recorders(2, [] {
        use_every_timer();
        advance(11 * sec); // past the rate limit
        make_slow_call();
    });
    const Repeaters reader(1, [] { take_snapshot(); });
    const Repeaters reloader(1, [] { latmet_configure("slowest=4"); });
    const Repeaters starter(1, [] { const Threads brief(1, use_every_timer); });
    int logged = 0;
    for (int i = 0; i < forks; i++) {
        const int status = status_of_child([] {
            use_every_timer();
            make_slow_call("child");
            const Snapshot snapshot;
            if (calls_in(snapshot) != std::size(timer_rows) + 1 || !snapshot.open.empty() ||
                latmet_configure("burst=6") != 0)
                _exit(1);
            // A leak checker would report the memory of the threads that the child does not have.
            (is_instrumented() ? _exit : exit)(snapshot.health.lines_dropped == 0 ? 0 : 2);
        });
        if (status != 0 && status != 2)
            ck_abort_msg("child %d ended with status %d", i, status);
        logged += status == 0 ? 1 : 0;
    }
    ck_assert_int_gt(logged, forks * 9 / 10);
    return logged;
}

TEST(a_thousand_children_forked_amid_syslog_lines_and_snapshots_all_record_log_and_exit) {
    const int listener = listen_to_syslog();
    std::atomic<int> heard{0};
    const Threads syslogd(1, [&] {
        for (char line[4096] = {}; recv(listener, line, sizeof line - 1, 0) > 0;) {
            heard += strstr(line, "time from child: usec=5000000") != nullptr ? 1 : 0;
            memset(line, 0, sizeof line);
        }
    });
    const int logged = fork_amid_threads(rounds(1000));
    configure("log=none");
    eventually([&] { return heard >= logged; });
    shutdown(listener, SHUT_RDWR);
    ck_assert_int_eq(heard, logged);
}

TEST(children_forked_while_a_logger_holds_its_own_lock_can_log) {
    static std::mutex lock;
    set_logger([](const char *) { const std::lock_guard hold(lock); });
    fork_amid_threads(rounds(200));
}

TEST(a_blocked_sink_delays_only_the_first_fork_and_the_children_drop_their_lines) {
    const int status = status_of_child([] {
        block_the_sink();
        // If each fork waited a second, the loop would not end before the child's alarm.
        for (int i = 0; i < 45; i++) {
            const int dropped = status_of_child([] {
                make_slow_call();
                _exit(static_cast<int>(Snapshot().health.lines_dropped));
            });
            ck_assert_int_eq(dropped, 1);
        }
    });
    ck_assert_int_eq(status, 0);
}

TEST(the_monitor_restarts_at_a_childs_first_timed_call) {
    skip_unless_child_can_start_threads();
    capture_log();
    configure("publish=runs; period=5ms; limit=off");
    ck_assert(eventually([] { return run_files_in("runs").size() == 2; }));
    const int status = status_of_child([] {
        ck_assert_uint_eq(thread_count(), 1);
        use_every_timer();
        ck_assert_uint_ge(thread_count(), 2);
        ck_assert(eventually([] { return run_files_in("runs").size() == 4; }));
        ck_assert_uint_eq(thread_count(), 4);
        exit(EXIT_SUCCESS);
    });
    ck_assert_int_eq(status, 0);
    ck_assert(eventually([] { return run_files_in("runs").size() == 2; }));
}

static void timers_in_fork_handlers_are_harmless(bool registered_first) {
    if (registered_first)
        pthread_atfork(use_every_timer, use_every_timer, use_every_timer);
    configure("log=none; limit=1ns");
    if (!registered_first)
        pthread_atfork(use_every_timer, use_every_timer, use_every_timer);
    // With that limit every call takes locks, so a child often finds one held.
    const Repeaters recorders(2, use_every_timer);
    for (int i = 0; i < rounds(60); i++) {
        const int calls = status_of_child([] {
            use_every_timer();
            _exit(static_cast<int>(Snapshot().totals("span").count));
        });
        ck_assert_int_eq(calls, registered_first ? 1 : 2);
    }
}

TEST(fork_handlers_from_before_the_first_use_may_use_timers) {
    timers_in_fork_handlers_are_harmless(true);
}

TEST(fork_handlers_from_after_the_first_use_may_use_timers) {
    timers_in_fork_handlers_are_harmless(false);
}

TEST(a_fork_that_overlaps_the_first_use_leaves_a_child_that_works) {
    for (int i = 0; i < rounds(200); i++) {
        const int status = status_of_child([&] {
            setenv("LATMET", "log=none", 1);
            std::atomic<bool> started{false};
            std::atomic<bool> forked{false};
            const Threads first(1, [&] {
                started = true;
                use_every_timer();
                wait_for(forked);
            });
            while (!started)
                sched_yield();
            for (std::atomic<int> spin{0}; spin < i * 20;)
                spin++;
            const pid_t child = start_child([] {
                make_slow_call();
                _exit(Snapshot().totals("slow").count == 1 ? 0 : 1);
            });
            forked = true;
            ck_assert_int_eq(wait_for_child(child), 0);
        });
        ck_assert_int_eq(status, 0);
    }
}

TEST(a_child_that_ran_no_fork_handlers_leaves_its_parents_files_alone) {
    configure("publish=runs; monitor=off; report=report");
    use_every_timer();
    latmet_tick();
    skip_if_instrumented("does not follow _Fork");
    const pid_t child = _Fork();
    if (child == 0)
        exit(EXIT_SUCCESS);
    ck_assert_int_eq(wait_for_child(child), 0);
    ck_assert_uint_eq(run_files_in("runs").size(), 2);
    ck_assert_int_ne(access("report", F_OK), 0);
}

static std::string names_in(const std::string &directory) {
    std::string names;
    for (const std::string &name : run_files_in(directory))
        names += name + ' ';
    return names;
}

TEST(a_child_that_ran_no_fork_handlers_may_tick_and_configure_even_past_a_held_lock) {
    skip_if_instrumented("does not follow _Fork");
    configure("publish=runs; monitor=off");
    use_every_timer();
    latmet_tick();
    const std::string before = names_in("runs");
    for (const bool is_held : {false, true}) {
        std::optional<latmet::settings::InForce> hold;
        if (is_held)
            hold.emplace();
        const pid_t child = _Fork();
        if (child == 0) {
            latmet_tick();
            _exit(latmet_configure("publish=off"));
        }
        hold.reset();
        ck_assert_int_eq(wait_for_child(child), 0);
        ASSERT_TEXT(names_in("runs"), before);
    }
}

TEST(a_fork_handler_from_before_the_first_use_may_turn_publishing_off_for_the_child) {
    skip_unless_child_can_start_threads();
    pthread_atfork(nullptr, nullptr, [] { latmet_configure("publish=off"); });
    configure("publish=runs; period=1h");
    use_every_timer();
    ck_assert_int_eq(latmet_flush(), 0);
    const std::string before = names_in("runs");
    const int status = status_of_child([] {
        use_every_timer();
        ck_assert_uint_eq(thread_count(), 1);
        const Threads own(3, use_every_timer);
    });
    ck_assert_int_eq(status, 0);
    ASSERT_TEXT(names_in("runs"), before);
}

TEST(a_child_with_no_room_for_an_inherited_label_says_so_to_a_logger_that_uses_timers) {
    static std::string lines;
    set_logger([](const char *line) {
        LATMET_SCOPE("logger");
        lines += line;
    });
    for (int row = 0; row < 100; row++)
        LATMET_RECORD("row" + std::to_string(row), ms);
    LATMET_SCOPE("request");
    latmet_scope_label("GET /cart");
    const uint64_t lasting = latmet::os::memory_in_use() - latmet::os::run_memory.used();
    configure("memory=" + std::to_string(lasting * 100 / 90) + "b");
    const int status = status_of_child([] {
        LATMET_RECORD("row0", ms);
        ASSERT_CONTAINS(lines, "reached the bound on memory");
    });
    ck_assert_int_eq(status, 0);
}

TEST(a_logger_may_fork_and_both_sides_go_on) {
    static pid_t child = -1;
    static int lines;
    set_logger([](const char *) {
        if (lines++ == 0)
            child = fork();
    });
    {
        LATMET_SCOPE("outer");
        make_slow_call();
    }
    make_slow_call();
    ck_assert_int_eq(lines, 2);
    ck_assert_uint_eq(Snapshot().totals("outer").count, 1);
    ck_assert_uint_eq(Snapshot().totals("slow").count, child == 0 ? 1 : 2);
    if (child == 0)
        _exit(EXIT_SUCCESS);
    ck_assert_int_eq(wait_for_child(child), 0);
}

TEST(a_logger_may_fork_on_the_monitors_thread) {
    static std::atomic<int> status{-1};
    set_logger([](const char *) { status = status_of_child([] { _exit(take_snapshot() + 7); }); });
    configure("monitor=on");
    make_slow_call();
    ck_assert(eventually([] { return status != -1; }));
    ck_assert_int_eq(status, 7);
}

TEST(an_export_callback_may_fork_and_both_sides_get_the_whole_snapshot) {
    for (int row = 0; row < 1000; row++)
        LATMET_RECORD("row" + std::to_string(row), ms);
    static pid_t child = -1;
    static std::string text;
    const auto take = [](const char *data, size_t size, void *) {
        child = child < 0 ? fork() : child;
        text.append(data, size);
        return 0;
    };
    ck_assert_int_eq(latmet_write_callback(take, nullptr, LATMET_PROMETHEUS), 0);
    ASSERT_CONTAINS(text, "latmet_duration_seconds_count{timer=\"row999\"} 1\n");
    if (child == 0)
        _exit(EXIT_SUCCESS);
    ck_assert_int_eq(wait_for_child(child), 0);
}
