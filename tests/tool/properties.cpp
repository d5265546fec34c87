// The laws of adding and subtracting snapshots, checked on random ones.
#include "tool/fixture.hpp"

#include "support/read_snapshots.hpp"
#include "tool/model/arithmetic.hpp"

#include <algorithm>
#include <random>

using namespace test;
using latmet::tool::add;
using latmet::tool::Snapshot;
using latmet::tool::Timer;

namespace {

Snapshot reread(const Snapshot &snapshot) {
    return latmet::tool::read_snapshots("memory", to_json(snapshot)).at(0);
}

// There are few paths and labels, so that snapshots have some in common. Durations are of every
// size, so that totals pass 2^64.
Snapshot random_snapshot(std::mt19937_64 &random, uint64_t pid) {
    const auto pick = [&] { return std::string("a/b/c/d", 1 + 2 * (random() % 4)); };
    KnownRun run(random() % 4 != 0 ? "d" : "e", pid);
    for (uint64_t calls = random() % 100; calls > 0; calls--) {
        const std::string path = pick();
        const unsigned shift = static_cast<unsigned>(random() % 64);
        const uint64_t ns = random() >> shift;
        Timer &timer = run.call(path, ns, 1 + random() % 3).count(pick(), calls).timer(path);
        timer.slowest.push_back({pick(), ns});
        run.snapshot.slow_calls.push_back({path, pick(), pid, ns, static_cast<int64_t>(calls)});
        run.snapshot.open.push_back({path, pick(), pid, calls, false});
        timer.open_count++;
        timer.open_ns += calls;
        timer.oldest_open_ns = std::max(timer.oldest_open_ns, calls);
    }
    run.snapshot.health.overflow = random() % 9;
    return reread(run.at(random() % 100).snapshot);
}

// Standard deviations are compared with a tolerance, and everything else exactly.
void assert_same(Snapshot a, const Snapshot &b) {
    ck_assert_uint_eq(a.timers.size(), b.timers.size());
    for (size_t i = 0; i < a.timers.size(); i++) {
        const double expected = b.timers[i].totals.stddev_ns;
        ck_assert_double_eq_tol(a.timers[i].totals.stddev_ns, expected, 1e-12 * (1 + expected));
        a.timers[i].totals.stddev_ns = expected;
    }
    ASSERT_TEXT(to_json(a), to_json(b));
}

void assert_same_calls(const Timer &actual, const Timer &expected, double largest_ns) {
    const latmet::stats::Totals &a = actual.totals;
    const latmet::stats::Totals &b = expected.totals;
    ck_assert(a.count == b.count && a.total_ns == b.total_ns && a.self_ns == b.self_ns);
    ck_assert(a.slow_count == b.slow_count && a.slow_ns == b.slow_ns);
    ck_assert(actual.busy_ns == expected.busy_ns);
    ck_assert_uint_eq(actual.slowest.size(), expected.slowest.size());
    ck_assert_uint_eq(actual.histogram.size(), expected.histogram.size());
    for (size_t i = 0; i < actual.histogram.size(); i++) {
        ck_assert_uint_eq(actual.histogram[i].lowest_ns, expected.histogram[i].lowest_ns);
        ck_assert_uint_eq(actual.histogram[i].count, expected.histogram[i].count);
    }
    const auto max_ns = static_cast<double>(b.max_ns);
    ck_assert_double_eq_tol(static_cast<double>(a.max_ns), max_ns, 1 + max_ns / 100);
    ck_assert_double_eq_tol(a.stddev_ns, b.stddev_ns, 1e-6 * (1 + largest_ns));
}

template <class Row>
Row row_or_empty(const std::vector<Row> &rows, const std::string &path) {
    for (const Row &row : rows) {
        if (row.path == path)
            return row;
    }
    return {};
}

} // namespace

TEST(adding_snapshots_is_associative_also_through_files) {
    std::mt19937_64 random(1);
    for (int round = 0; round < 200; round++) {
        const Snapshot a = random_snapshot(random, 1);
        const Snapshot b = random_snapshot(random, 2);
        const Snapshot c = random_snapshot(random, 3);
        const Snapshot whole = add({a, b, c});
        assert_same(add({reread(add({a, b})), c}), whole);
        assert_same(add({a, reread(add({b, c}))}), whole);
    }
}

TEST(subtracting_undoes_adding) {
    std::mt19937_64 random(2);
    for (int round = 0; round < 200; round++) {
        const Snapshot a = random_snapshot(random, 1);
        const Snapshot b = random_snapshot(random, 2);
        const Snapshot sum = add({a, b});
        const Snapshot rest = subtract(sum, a);
        ck_assert_uint_ge(rest.timers.size(), b.timers.size());
        for (const Timer &timer : rest.timers)
            assert_same_calls(
                timer, row_or_empty(b.timers, timer.path),
                static_cast<double>(row_or_empty(sum.timers, timer.path).totals.max_ns));
        for (const latmet::tool::Counter &counter : rest.counters)
            ck_assert_uint_eq(counter.value, row_or_empty(b.counters, counter.path).value);
        ck_assert_uint_eq(rest.health.overflow, b.health.overflow);
    }
}

// The reference tries every earlier run as the one that a run follows.
TEST(the_window_of_a_sum_is_the_longest_chain_of_its_runs) {
    std::mt19937_64 random(3);
    for (int round = 0; round < 500; round++) {
        std::vector<Snapshot> runs;
        std::vector<uint64_t> chain_s;
        for (uint64_t end_s = 100; runs.size() < 12; end_s += 1 + random() % 20) {
            const uint64_t life_s = 1 + random() % 60;
            Snapshot run = KnownRun("d", runs.size(), static_cast<int64_t>(end_s - life_s))
                               .at(life_s)
                               .snapshot;
            run.window_start_ns = random() % life_s * second;
            run.window_ns = life_s * second - run.window_start_ns;
            uint64_t before_s = 0;
            for (size_t i = 0; i < runs.size(); i++) {
                const auto gap_s = static_cast<uint64_t>(run.time_ms - runs[i].time_ms) / 1000;
                const uint64_t shared_s = latmet::saturating_subtract(life_s, gap_s);
                before_s = std::max(before_s, latmet::saturating_subtract(chain_s[i], shared_s));
            }
            chain_s.push_back(
                std::max(runs.empty() ? 0 : chain_s.back(), before_s + run.window_ns / second));
            runs.push_back(run);
        }
        ck_assert_uint_eq(add(runs).window_ns, chain_s.back() * second);
    }
}
