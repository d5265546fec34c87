// Snapshots, their three forms, and one row's statistics.
#include "library/fixture.hpp"
#include "support/files.hpp"

#include <atomic>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <fcntl.h>
#include <unistd.h>

using namespace test;

namespace {

latmet_stats stats_of(const char *path) {
    latmet_stats stats{};
    stats.size = sizeof stats;
    ck_assert_int_eq(latmet_get_stats(path, &stats), 0);
    return stats;
}

std::string from(const std::string &text, const std::string &start) {
    ASSERT_CONTAINS(text, start);
    return text.substr(text.find(start));
}

void record_a_request() {
    LATMET_SCOPE("request");
    latmet_scope_label("GET /");
    scope_taking("db", 682 * us);
    advance(2 * sec);
    LATMET_COUNT("cache/hit", 3);
}

// Reads a pipe a little at a time, and interrupts its writer all the while.
std::string read_slowly(int pipe, pthread_t writer) {
    std::string text;
    char buffer[1000];
    for (ssize_t count; (count = read(pipe, buffer, sizeof buffer)) > 0;) {
        text.append(buffer, static_cast<size_t>(count));
        pthread_kill(writer, SIGUSR1);
    }
    return text;
}

} // namespace

TEST(every_percentile_of_one_call_is_that_call) {
    LATMET_RECORD("call", 682 * us);
    const latmet_stats stats = stats_of("call");
    for (const double value : {stats.min_ns, stats.p50_ns, stats.p90_ns, stats.p99_ns,
                               stats.p999_ns, stats.max_ns, stats.mean_ns})
        ck_assert_double_eq(value, 682000);
    ck_assert_double_eq(stats.stddev_ns, 0);
}

TEST(the_deviation_is_stable_across_threads) {
    configure("limit=off");
    LATMET_RECORD("close", 1000000001);
    on_threads(1, [] {
        LATMET_RECORD("close", 1000000002);
        LATMET_RECORD("close", 1000000003);
    });
    ck_assert_double_eq_tol(stats_of("close").stddev_ns, 0.816497, 1e-6);
    for (int i = 0; i < 50; i++) {
        LATMET_RECORD("long", 5 * sec);
        LATMET_RECORD("long", 7 * sec);
        LATMET_RECORD("carrying", 1 * sec);
        LATMET_RECORD("carrying", 3 * sec);
    }
    ck_assert_double_eq(stats_of("long").stddev_ns, 1e9);
    ck_assert_double_eq(stats_of("carrying").stddev_ns, 1e9);
}

TEST(totals_do_not_wrap) {
    configure("log=none");
    for (int i = 0; i < 5; i++)
        LATMET_RECORD("call", uint64_t{1} << 63);
    LATMET_RECORD("call", 1);
    ASSERT_CONTAINS(exported(LATMET_JSON), "\"total_ns\":46116860184273879041,");
    ASSERT_CONTAINS(exported(LATMET_JSON), "\"slow_ns\":46116860184273879040,");
    ck_assert_uint_eq(stats_of("call").total_ns, UINT64_MAX);
}

TEST(a_row_with_only_open_calls_has_no_data_rather_than_zero) {
    use_fake_clock();
    LATMET_SCOPE("call");
    advance(3 * ms);
    const latmet_stats stats = stats_of("call");
    ck_assert(stats.count == 0 && stats.open_count == 1 && std::isnan(stats.mean_ns));
    ck_assert_double_eq(stats.oldest_open_ns, 3e6);
    ASSERT_CONTAINS(exported(LATMET_JSON),
                    "\"min_ns\":null,\"max_ns\":null,\"stddev_ns\":null,\"p50_ns\":null");
    ASSERT_CONTAINS(exported(LATMET_TEXT), "call          0         -         -");
}

TEST(get_stats_respects_the_callers_size_and_explains_a_failure) {
    LATMET_RECORD("call", 1);
    struct {
        latmet_stats stats;
        uint64_t newer_member;
    } larger{{}, 77};
    ck_assert_int_eq(latmet_get_stats("call", &larger.stats), -EINVAL);
    larger.stats.size = sizeof larger;
    ck_assert_int_eq(latmet_get_stats("call", &larger.stats), 0);
    ck_assert(larger.stats.size == sizeof(latmet_stats) && larger.newer_member == 77);
    ck_assert_int_eq(latmet_get_stats("missing", &larger.stats), -ENOENT);
    ASSERT_TEXT(latmet_error(), "no timer has this path: \"missing\"");
}

TEST(the_text_form_is_a_report_for_people) {
    use_fake_clock();
    configure("log=none");
    record_a_request();
    LATMET_RECORD("compile/file", 5 * ms);
    latmet_span span = LATMET_BEGIN("request");
    latmet_span_label(&span, "\x1b[2J");
    advance(12 * sec);
    ASSERT_TEXT(from(exported(LATMET_TEXT), ", after"), R"(, after 14.0 s

timer       count     total      self      mean       p50       p99       max      slow     slow%
request         1    2.00 s    2.00 s    2.00 s    2.00 s    2.00 s    2.00 s         1    100.0%
  db            1    682 µs    682 µs    682 µs    682 µs    682 µs    682 µs         0      0.0%
compile         -   5.00 ms         -         -         -         -         -         -         -
  file          1   5.00 ms   5.00 ms   5.00 ms   5.00 ms   5.00 ms   5.00 ms         0      0.0%

Slowest in request:
    2.00 s  GET /

Still open:
    12.0 s  request "\x1b[2J" on thread )" + std::to_string(gettid()) +
                                                            R"(, stuck

Counters:
         3  cache/hit
)");
}

TEST(the_json_form_is_one_line_with_the_documented_keys) {
    use_fake_clock();
    configure("log=none");
    record_a_request();
    const std::string json = exported(LATMET_JSON);
    ck_assert(json.starts_with(R"({"format":"latmet-snapshot","version":1,"time":"2)"));
    ck_assert_uint_eq(json.find('\n'), json.size() - 1);
    ASSERT_CONTAINS(
        json, R"({"path":"request/db","count":1,"total_ns":682000,"self_ns":682000,)"
              R"("min_ns":682000,"max_ns":682000,"stddev_ns":0,"p50_ns":682000,)"
              R"("p90_ns":682000,"p99_ns":682000,"p999_ns":682000,"slow_count":0,)"
              R"("slow_ns":0,"open_count":0,"open_ns":0,"oldest_open_ns":null,)"
              R"("histogram":[[679936,1]],"slowest":[],"percentile_error":0.01,"failed":null})");
    ASSERT_CONTAINS(json, R"("slowest":[{"label":"GET /","ns":2000682000}])");
    ASSERT_CONTAINS(
        json,
        R"("counters":[{"path":"cache/hit","value":3}],"open":[],"slow_calls":[{"path":"request","label":"GET /",)");
}

TEST(prometheus_series_keep_names_apart_and_each_family_has_one_heading) {
    LATMET_RECORD("a.b", 1 * ms);
    LATMET_RECORD("a_b", 3 * ms);
    LATMET_RECORD("rpc", 1);
    scope_taking("rpc", 0);
    const std::string text = exported(LATMET_PROMETHEUS);
    int counts = 0;
    int headings = 0;
    for (const std::string &line : lines_of(text)) {
        counts += line.starts_with("latmet_duration_seconds_count") ? 1 : 0;
        headings += line == "# TYPE latmet_duration_seconds histogram" ? 1 : 0;
    }
    ck_assert_int_eq(counts, 3);
    ck_assert_int_eq(headings, 1);
    ASSERT_CONTAINS(text, "latmet_duration_seconds_count{timer=\"rpc\"} 2\n");
    ASSERT_CONTAINS(text, "{timer=\"a.b\",le=\"0.0005\"} "
                          "0\nlatmet_duration_seconds_bucket{timer=\"a.b\",le=\"0.001\"} 1\n");
    ASSERT_CONTAINS(text, "latmet_duration_seconds_sum{timer=\"a_b\"} 0.003\n");
}

TEST(writing_copes_with_short_writes_interruptions_and_a_non_blocking_pipe) {
    for (uint64_t row = 0; row < 300; row++)
        LATMET_RECORD("row" + std::to_string(row), row);
    struct sigaction no_restart = {};
    no_restart.sa_handler = [](int) {};
    sigaction(SIGUSR1, &no_restart, nullptr);
    for (const int flags : {0, O_NONBLOCK}) {
        int ends[2];
        ck_assert_int_eq(pipe(ends), 0);
        fcntl(ends[1], F_SETFL, flags);
        std::string text;
        std::thread reader([&, writer = pthread_self()] { text = read_slowly(ends[0], writer); });
        const int result = latmet_write(ends[1], LATMET_PROMETHEUS);
        close(ends[1]);
        reader.join();
        ck_assert_int_eq(result, 0);
        ck_assert(text == exported(LATMET_PROMETHEUS));
    }
}

TEST(a_closed_pipe_is_an_error_and_no_signal) {
    signal(SIGPIPE, SIG_DFL);
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    close(ends[0]);
    ck_assert_int_eq(latmet_write(ends[1], LATMET_JSON), -EPIPE);
    ASSERT_TEXT(latmet_error(), "cannot write the snapshot: Broken pipe");
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    ck_assert(!sigismember(&blocked, SIGPIPE));
    ck_assert_int_eq(latmet_write(-1, LATMET_JSON), -EBADF);
}

TEST(a_callbacks_failure_ends_the_writing) {
    for (int row = 0; row < 300; row++)
        LATMET_RECORD("row" + std::to_string(row), 1);
    static int calls;
    const auto refuse = [](const char *, size_t, void *) { return calls++, -ENOSPC; };
    ck_assert_int_eq(latmet_write_callback(refuse, nullptr, LATMET_PROMETHEUS), -ENOSPC);
    ck_assert_int_eq(calls, 1);
    ck_assert_int_eq(latmet_write_callback(nullptr, nullptr, LATMET_TEXT), -EINVAL);
    ck_assert_int_eq(latmet_write(STDOUT_FILENO, static_cast<latmet_format>(3)), -EINVAL);
}

TEST(a_reader_gets_consistent_rising_sums_from_writers_at_full_speed) {
    // Long enough that the sums keep carrying into their upper words.
    constexpr uint64_t ns = 900 * ms + 1;
    std::atomic<bool> stop{false};
    LATMET_RECORD("call", ns);
    std::thread writers([&] {
        on_threads(3, [&] {
            while (!stop.load(std::memory_order_relaxed)) {
                LATMET_RECORD("call", ns);
                LATMET_SCOPE("scope");
                latmet_scope_label("one label");
                latmet_scope_label("and another, which is longer");
            }
        });
    });
    uint64_t faults = 0;
    uint64_t last_count = 0;
    for (int rises = 0; rises < 200;) {
        const Snapshot snapshot;
        const latmet::stats::Timer &timer = snapshot.timers[0];
        const uint64_t count = timer.totals.count;
        faults += count < last_count ||
                  timer.totals.total_ns != latmet::stats::multiply(count, ns) ||
                  timer.totals.stddev_ns != 0 || latmet::stats::count_of(timer.histogram) < count;
        for (const latmet::stats::OpenCall &call : snapshot.open)
            faults += !call.label.empty() && call.label != "one label" &&
                      call.label != "and another, which is longer";
        rises += count > last_count ? 1 : 0;
        last_count = count;
    }
    stop = true;
    writers.join();
    ck_assert_uint_eq(faults, 0);
}
