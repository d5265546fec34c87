// Threads that start and end, are cancelled, or leave a scope by longjmp or an exception.
#include "host/host.hpp"

#include <csetjmp>
#include <fcntl.h>
#include <stdexcept>

using namespace test;

TEST(a_hundred_thousand_short_threads_lose_nothing_and_need_no_more_memory_than_a_hundred) {
    constexpr int at_once = 4;
    // The barrier keeps the first batch alive together, so that memory is at its peak from then on.
    pthread_barrier_t all_alive;
    pthread_barrier_init(&all_alive, nullptr, at_once);
    const int count = rounds(100000);
    uint64_t memory_bytes = 0;
    for (int started = 0; started < count; started += at_once) {
        if (started == 100)
            memory_bytes = Snapshot().health.memory_bytes;
        const Threads batch(at_once, [&] {
            LATMET_RECORD("job", ms);
            if (started == 0)
                pthread_barrier_wait(&all_alive);
        });
    }
    const Snapshot snapshot;
    ck_assert_uint_eq(snapshot.totals("job").count, count);
    ASSERT_SUM(snapshot.totals("job").total_ns, static_cast<uint64_t>(count) * ms);
    ck_assert_uint_eq(snapshot.health.memory_bytes, memory_bytes);
}

TEST(spans_that_always_end_on_another_thread_need_no_more_memory_as_they_go) {
    use_fake_clock();
    uint64_t memory_bytes = 0;
    for (int round = 0; round < 100; round++) {
        std::vector<latmet_span> spans(100);
        for (latmet_span &span : spans)
            span = LATMET_BEGIN("handed_over");
        {
            const Threads ender(1, [&] {
                for (latmet_span &span : spans)
                    latmet_end(&span);
            });
        }
        if (round == 2)
            memory_bytes = Snapshot().health.memory_bytes;
    }
    ck_assert_uint_eq(Snapshot().totals("handed_over").count, 10000);
    ck_assert_uint_eq(Snapshot().health.memory_bytes, memory_bytes);
}

TEST(timers_work_in_every_round_of_thread_exit_handlers_and_leak_nothing) {
    static pthread_key_t key;
    // ThreadSanitizer forgets a thread in the last round.
    static constexpr int handler_rounds = PTHREAD_DESTRUCTOR_ITERATIONS - (under_tsan ? 1 : 0);
    use_fake_clock();
    use_every_timer(); // latmet's own key comes first
    pthread_key_create(&key, [](void *left) {
        use_every_timer();
        if (--*static_cast<int *>(left) > 0)
            pthread_setspecific(key, left);
    });
    uint64_t memory_bytes = 0;
    for (int thread = 0; thread < 50; thread++) {
        if (thread == 2)
            memory_bytes = Snapshot().health.memory_bytes;
        int left = handler_rounds;
        const Threads one(1, [&] {
            use_every_timer();
            pthread_setspecific(key, &left);
        });
    }
    const Snapshot snapshot;
    ck_assert_uint_eq(calls_in(snapshot), (1 + 50 * (1 + handler_rounds)) * std::size(timer_rows));
    ck_assert_uint_eq(snapshot.health.memory_bytes, memory_bytes);
}

// libc calls malloc and free while latmet starts up, inside the sink, and after a thread's last
// exit handler.
TEST(a_host_may_time_malloc_and_free) {
    skip_if_instrumented("replaces malloc, or cannot start the program");
    const Outcome outcome =
        run({"env", "LATMET=log=stderr; limit=1ns; publish=runs; period=1ms; report=report.json",
             BUILD_ROOT "/tests/host/timed-malloc"});
    ck_assert_int_eq(outcome.status, 0);
    ASSERT_CONTAINS(outcome.err, "processing time from malloc");
    const std::string report = read_file("report.json");
    const std::string key = "\"memory_bytes\":";
    ASSERT_CONTAINS(report, key);
    // A leak would cost over a kilobyte for each of the program's thousand threads.
    ck_assert_uint_lt(std::stoul(report.substr(report.find(key) + key.size())), 300000);
}

// Acts as LATMET_SCOPE does in C when a jump or a thread's exit skips its cleanup.
static void begin_scope_with_no_end(const char *name) {
    latmet_scope_begin_(LATMET_SITE(name), 0);
}

static void start_latency_timer_with_no_end() {
    DECL_LATENCY_TIMER;
    START_LATENCY_TIMER();
}

TEST(a_threads_exit_discards_its_scopes_and_latency_timers_but_not_its_spans) {
    latmet_span span{};
    {
        const Threads one(1, [&] {
            start_latency_timer_with_no_end();
            begin_scope_with_no_end("outer");
            begin_scope_with_no_end("inner");
            span = LATMET_BEGIN("span");
        });
    }
    ASSERT_TEXT(Snapshot().paths(), "span");
    latmet_end(&span);
    // The next thread takes over the first one's state, and is in none of its scopes.
    {
        const Threads next(1, [] { LATMET_SCOPE("next"); });
    }
    ASSERT_TEXT(Snapshot().paths(), "span next");
    ck_assert(Snapshot().open.empty());
}

static void skip_if_cancelling_upsets_a_checker() {
    if (under_asan)
        skip("AddressSanitizer does not follow the unwinding of a cancelled thread");
}

TEST(a_thread_cancelled_inside_scopes_leaves_none_open) {
    skip_if_cancelling_upsets_a_checker();
    configure("log=none");
    std::atomic<bool> inside{false};
    {
        const Threads one(1, [&] {
            [[maybe_unused]] const latmet_scope_ no_end =
                latmet_scope_begin_(LATMET_SITE("in_c"), 0);
            LATMET_SCOPE("unwound");
            for (inside = true;; sched_yield())
                pthread_testcancel();
        });
        wait_for(inside);
        ck_assert_uint_eq(Snapshot().open.size, 2);
        pthread_cancel(one.first());
    }
    ASSERT_TEXT(Snapshot().paths(), "in_c/unwound");
    ck_assert(Snapshot().open.empty());
}

TEST(a_thread_cancelled_inside_the_sink_finishes_its_line_and_frees_the_sink) {
    skip_if_cancelling_upsets_a_checker();
    static std::atomic<bool> entered;
    static std::atomic<bool> cancelled;
    static std::atomic<int> lines;
    set_logger([](const char *) {
        entered = true;
        wait_for(cancelled);
        pthread_testcancel();
        lines++;
    });
    bool survived = false;
    {
        const Threads one(1, [&] {
            make_slow_call();
            pthread_testcancel();
            survived = true;
        });
        wait_for(entered);
        pthread_cancel(one.first());
        cancelled = true;
    }
    make_slow_call();
    ck_assert_int_eq(lines, 2);
    ck_assert(!survived);
}

TEST(no_call_is_a_cancellation_point) {
    const int file = creat("lines", 0600);
    const int status = status_of_child([&] {
        dup2(file, STDERR_FILENO);
        setenv("LATMET", "log=stderr; limit=1ns; cause=on; clock=tsc; bad", 1);
        const Threads one(1, [&] {
            pthread_cancel(pthread_self());
            use_every_timer();
            latmet_configure("publish=runs");
            latmet_tick();
            latmet_configure("publish=off");
            latmet_write(file, LATMET_TEXT);
            latmet_set_logger(nullptr, nullptr);
            _exit(3);
        });
    });
    ck_assert_int_eq(status, 3);
    ASSERT_CONTAINS(read_file("lines"), "processing time from classic");
}

TEST(a_thread_that_exits_inside_the_logger_frees_the_sink) {
    static std::atomic<int> lines;
    set_logger([](const char *) {
        if (lines++ == 0)
            pthread_exit(nullptr);
    });
    {
        const Threads one(1, [] { make_slow_call(); });
    }
    make_slow_call();
    ck_assert_int_eq(lines, 2);
}

TEST(scopes_skipped_by_longjmp_are_discarded_when_an_enclosing_scope_ends) {
    static jmp_buf back;
    use_fake_clock();
    for (int i = 0; i < 1000; i++) {
        LATMET_SCOPE("outer");
        if (setjmp(back) == 0) {
            begin_scope_with_no_end("skipped");
            begin_scope_with_no_end("deeper");
            advance(ms);
            longjmp(back, 1);
        }
    }
    { LATMET_SCOPE("after"); }
    const Snapshot snapshot;
    ASSERT_TEXT(snapshot.paths(), "outer after");
    ASSERT_SUM(snapshot.totals("outer").self_ns, sec);
    ck_assert_uint_eq(snapshot.health.overflow + snapshot.open.size, 0);
}

TEST(an_exception_ends_the_scopes_that_it_passes) {
    use_fake_clock();
    try {
        LATMET_SCOPE("outer");
        LATMET_SCOPE("inner");
        advance(ms);
        throw std::runtime_error("out");
    } catch (const std::runtime_error &) {
        LATMET_SCOPE("handler");
    }
    const Snapshot snapshot;
    ASSERT_TEXT(snapshot.paths(), "outer outer/inner handler");
    ASSERT_SUM(snapshot.totals("outer/inner").total_ns, ms);
    ck_assert(snapshot.open.empty());
}

TEST(everything_fits_a_stack_of_64_kib) {
    const Work everything = [] {
        latmet_configure("log=stderr; limit=1ns; interval=1ms; stuck=1ms; cause=on; clock=tsc; "
                         "publish=runs; monitor=off; report=report");
        LATMET_SCOPE("open");
        use_every_timer();
        usleep(2000);
        latmet_tick();
        latmet_stats stats{};
        stats.size = sizeof stats;
        const bool read = latmet_get_stats("span", &stats) == 0 &&
                          take_snapshot(LATMET_TEXT) == 0 && take_snapshot(LATMET_PROMETHEUS) == 0;
        exit(read && run_files_in("runs").size() == 2 ? 3 : 1);
    };
    const int status = status_of_child([&] {
        dup2(creat("lines", 0600), STDERR_FILENO);
        const Threads small(1, everything, size_t{64} * 1024);
    });
    ck_assert_int_eq(status, 3);
    ASSERT_CONTAINS(read_file("lines"), "Still running in open");
    ASSERT_CONTAINS(read_file("lines"), "Average latency of span");
    ASSERT_CONTAINS(read_file("report"), "classic");
}

TEST(many_threads_may_make_the_first_call_at_once) {
    for (int i = 0; i < rounds(100); i++) {
        const int status = status_of_child([] {
            setenv("LATMET", "log=none; monitor=on; period=1ms", 1);
            pthread_barrier_t ready;
            pthread_barrier_init(&ready, nullptr, 8);
            {
                const Threads all(8, [&] {
                    pthread_barrier_wait(&ready);
                    use_every_timer();
                });
            }
            expect_every_timer_used(8);
        });
        ck_assert_int_eq(status, 0);
    }
}
