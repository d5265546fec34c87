// Each of latmet's fixed bounds, tested just at the bound and at ten times the bound.
#include "host/host.hpp"

#include <csignal>
#include <sys/ptrace.h>
#include <sys/wait.h>

using namespace test;

static std::string repeated(const std::string &part, size_t times) {
    std::string text;
    while (times-- > 0)
        text += part;
    return text;
}

static void expect_one_line_about(const std::string &bound, const std::string &way_out) {
    const std::vector<LogLine> lines = take_lines();
    ck_assert_uint_eq(lines.size(), 1);
    for (const std::string &text : {lines[0].text, exported(LATMET_TEXT)}) {
        ASSERT_CONTAINS(text, "reached the bound on " + bound + ": ");
        ASSERT_CONTAINS(text, way_out);
    }
}

static void record_in_rows(int first, int end) {
    char name[32];
    for (int row = first; row < end; row++) {
        snprintf(name, sizeof name, "row%07d", row);
        LATMET_RECORD(+name, ms);
    }
}

TEST(a_name_keeps_255_bytes_and_is_cut_between_characters) {
    LATMET_RECORD(repeated("a", 255), ms);
    LATMET_RECORD(repeated("b", 2550), ms);
    LATMET_RECORD(repeated("é", 1275), ms);
    ASSERT_TEXT(Snapshot().paths(),
                repeated("a", 255) + " " + repeated("b", 255) + " " + repeated("é", 127));
}

TEST(a_label_keeps_255_bytes_and_is_cut_between_characters_with_a_mark) {
    use_fake_clock();
    const auto kept_of = [](const std::string &label) {
        {
            LATMET_SCOPE(label.substr(0, 2));
            latmet_scope_label(label.c_str());
        }
        return str(Snapshot().timer(label.substr(0, 2)).slowest[0].label);
    };
    ASSERT_TEXT(kept_of(repeated("a", 255)), repeated("a", 255));
    ASSERT_TEXT(kept_of(repeated("b", 256)), repeated("b", 252) + "...");
    ASSERT_TEXT(kept_of(repeated("é", 1275)), repeated("é", 126) + "...");
}

static void nest(const std::string &name, int depth) {
    LATMET_SCOPE(name);
    depth > 1 ? nest(name, depth - 1) : advance(ms);
}

TEST(a_hundred_scopes_nest_and_deeper_ones_are_measured_in_other) {
    use_fake_clock();
    capture_log();
    const std::string name = repeated("n", 255);
    nest(name, 100);
    ck_assert_uint_eq(Snapshot().timers.size, 100);
    ck_assert_uint_eq(Snapshot().health.overflow, 0);
    nest(name, 1000);
    { LATMET_SCOPE("after"); }
    const Snapshot snapshot;
    ck_assert_uint_eq(snapshot.totals(name + repeated("/" + name, 99)).count, 2);
    ASSERT_SUM(snapshot.totals("(other)").total_ns, 900 * ms);
    ck_assert_uint_eq(snapshot.totals("after").count, 1);
    ck_assert_uint_eq(snapshot.health.overflow, 900);
    expect_one_line_about("depth", "recursion");
    for (const latmet_format format : {LATMET_TEXT, LATMET_JSON, LATMET_PROMETHEUS})
        ck_assert_int_eq(take_snapshot(format), 0);
}

TEST(ten_thousand_rows_fit_and_further_ones_fall_into_other) {
    capture_log();
    record_in_rows(0, 10000);
    ck_assert_uint_eq(Snapshot().timers.size, 10000);
    ck_assert_uint_eq(Snapshot().health.overflow, 0);
    record_in_rows(0, 100000);
    const Snapshot snapshot;
    ck_assert_uint_eq(snapshot.timers.size, 10001);
    ck_assert_uint_eq(snapshot.totals("row0009999").count, 2);
    ck_assert_uint_eq(snapshot.totals("(other)").count, 90000);
    ck_assert_uint_eq(snapshot.health.overflow, 90000);
    expect_one_line_about("rows", "label");
}

TEST(ten_thousand_counters_fit_and_further_ones_fall_into_other) {
    capture_log();
    for (int counter = 0; counter < 100000; counter++) {
        if (counter == 10000)
            ck_assert_uint_eq(Snapshot().health.overflow, 0);
        LATMET_COUNT(std::to_string(counter), 2);
    }
    const Snapshot snapshot;
    ck_assert_uint_eq(snapshot.counter("9999"), 2);
    ck_assert_uint_eq(snapshot.counter("(other)"), 180000);
    ck_assert_uint_eq(snapshot.health.overflow, 90000);
    expect_one_line_about("rows", "label");
    LATMET_COUNT("literal", 3);
    ck_assert_uint_eq(Snapshot().counter("literal"), 3);
}

TEST(spans_past_65536_are_untracked_and_still_measured) {
    constexpr size_t tracked = 65536;
    use_fake_clock();
    capture_log();
    std::vector<latmet_span> spans(10 * tracked);
    for (size_t i = 0; i < spans.size(); i++) {
        if (i == tracked)
            ck_assert_uint_eq(Snapshot().health.overflow, 0);
        spans[i] = LATMET_BEGIN("span");
    }
    ck_assert_uint_eq(Snapshot().timer("span").open_count, tracked);
    advance(ms);
    for (latmet_span &span : spans)
        latmet_end(&span);
    latmet_span again = LATMET_BEGIN("span");
    const Snapshot snapshot;
    ASSERT_SUM(snapshot.totals("span").total_ns, 10 * tracked * ms);
    ck_assert_uint_eq(snapshot.timer("span").open_count, 1);
    ck_assert_uint_eq(snapshot.health.overflow, 9 * tracked);
    expect_one_line_about("spans", "end or cancel");
    latmet_cancel(&again);
}

// The threads are all alive at once, so none can reuse the cells of one that has ended.
static void record_on_threads(int threads, int rows) {
    pthread_barrier_t all_done;
    pthread_barrier_init(&all_done, nullptr, static_cast<unsigned>(threads));
    const Threads all(threads, [&] {
        record_in_rows(0, rows);
        pthread_barrier_wait(&all_done);
    });
}

static void expect_calls_in_each_row(const Snapshot &snapshot, size_t rows, uint64_t calls) {
    ck_assert_uint_eq(snapshot.timers.size, rows);
    for (const latmet::stats::Timer &timer : snapshot.timers) {
        ck_assert_uint_eq(timer.totals.count, calls);
        ASSERT_SUM(timer.totals.total_ns, calls * ms);
        // If the threads' own cells have used up the memory, some calls are in a coarse bucket.
        const bool is_coarse = timer.percentile_error == latmet::stats::coarse_percentile_error;
        ck_assert_uint_le(timer.histogram.size, is_coarse ? 2 : 1);
        ck_assert_uint_eq(count_of(timer.histogram), calls);
    }
}

TEST(the_memory_cap_holds_when_it_is_just_enough_and_when_ten_times_that_is_wanted) {
    configure("memory=1MiB");
    capture_log();
    record_on_threads(3, 100);
    ck_assert_uint_eq(Snapshot().health.overflow, 0);
    ck_assert_uint_gt(Snapshot().health.memory_bytes, 1 << 19);
    record_on_threads(100, 100);
    const Snapshot snapshot;
    expect_calls_in_each_row(snapshot, 100, 103);
    expect_one_line_about("memory", "raise the memory setting");
    ck_assert_uint_gt(snapshot.health.overflow, 0);
    ck_assert_uint_le(snapshot.health.memory_bytes, 1 << 20);
}

TEST(a_thousand_threads_on_two_hundred_rows_lose_no_call) {
    if (under_valgrind())
        skip("Valgrind follows at most 500 threads");
    configure("log=none");
    record_on_threads(1000, 200);
    const Snapshot snapshot;
    expect_calls_in_each_row(snapshot, 200, 1000);
    ck_assert_uint_le(snapshot.health.memory_bytes, 64 << 20);
}

// Each step raises the cap by one cache line, so that each allocation in turn is the one refused.
TEST(under_any_memory_cap_every_call_is_counted) {
    const int step = is_instrumented() ? 1024 : 64;
    int status = 0;
    for (int cap = step; status == 0; cap += step) {
        status = status_of_child([&] {
            use_fake_clock();
            configure("log=none; interval=1s; memory=" + std::to_string(cap) + "B");
            for (int i = 0; i < 2; i++) {
                use_every_timer();
                make_slow_call();
                advance(2 * sec);
            }
            const Snapshot snapshot;
            ck_assert_uint_eq(calls_in(snapshot), 2 * (std::size(timer_rows) + 1));
            for (const latmet::stats::Timer &timer : snapshot.timers)
                ck_assert_uint_eq(count_of(timer.histogram), timer.totals.count);
            uint64_t counted = 0;
            for (const latmet::stats::Counter &counter : snapshot.counters)
                counted += counter.value;
            ck_assert_uint_eq(counted, 2);
            ck_assert_uint_le(snapshot.health.memory_bytes, cap);
            ck_assert_int_eq(take_snapshot(LATMET_TEXT) | take_snapshot(LATMET_JSON) |
                                 take_snapshot(LATMET_PROMETHEUS),
                             0);
            if (snapshot.health.overflow != 0)
                return;
            // No overflow was reported, so nothing may be missing.
            expect_every_timer_used(2);
            ck_assert_uint_gt(cap, 4096);
            _exit(3);
        });
    }
    ck_assert_int_eq(status, 3);
}

// Counts instructions by single-stepping, since a time would depend on the machine's load.
static long instructions_for_names(int first, int end) {
    const pid_t child = start_child([&] {
        configure("log=none");
        record_in_rows(0, first);
        if (ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) != 0)
            _exit(EXIT_FAILURE);
        raise(SIGSTOP);
        record_in_rows(first, end);
    });
    int status = 0;
    long steps = 0;
    for (; waitpid(child, &status, 0) == child && WIFSTOPPED(status); steps++)
        ptrace(PTRACE_SINGLESTEP, child, nullptr, nullptr);
    if (steps == 0 && WIFEXITED(status))
        skip("ptrace is not allowed here");
    ck_assert_int_eq(status, 0);
    return steps;
}

TEST(the_millionth_name_costs_no_more_than_one_of_the_first_ten_thousand) {
    skip_if_instrumented("adds instructions of its own");
    const long early = instructions_for_names(5000, 5010);
    ck_assert_int_le(instructions_for_names(999990, 1000000), early);
}

TEST(a_million_names_need_no_more_memory_than_the_first_thirty_thousand) {
    const int names = rounds(1000000);
    configure("log=none");
    record_in_rows(0, 30000);
    const uint64_t memory_bytes = Snapshot().health.memory_bytes;
    record_in_rows(30000, names);
    ck_assert_uint_eq(calls_in(Snapshot()), names);
    ck_assert_uint_eq(Snapshot().health.memory_bytes, memory_bytes);
}
