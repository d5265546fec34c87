#include "stats/moments.hpp"
#include "stats/sort.hpp"
#include "stats/totals.hpp"
#include "stats/tree.hpp"
#include "support/library.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <random>

using namespace latmet;
using namespace latmet::stats;
using test::ms;
using test::sec;

namespace {

using Calls = std::vector<uint64_t>;
using Buckets = std::vector<Bucket>;

constexpr uint64_t thirty_days = sec * 86400 * 30;

struct Row {
    Totals totals;
    Buckets buckets;

    Histogram histogram() const { return {buckets.data(), buckets.size()}; }
};

Row row_of(const Calls &calls) {
    Moments moments;
    std::map<uint64_t, uint64_t> counts;
    for (const uint64_t ns : calls) {
        moments.add_call(ns, 0);
        counts[lowest_of(bucket_of(ns))]++;
    }
    Row row;
    row.totals = {moments.count,
                  moments.total,
                  moments.total,
                  moments.min,
                  moments.max,
                  moments.stddev(),
                  0,
                  {}};
    for (const auto &[lowest_ns, count] : counts)
        row.buckets.push_back({lowest_ns, count});
    return row;
}

Row operator+(const Row &a, const Row &b) {
    Row sum{add(a.totals, b.totals), Buckets(a.buckets.size() + b.buckets.size())};
    sum.buckets.resize(add(a.histogram(), b.histogram(), sum.buckets.data()));
    return sum;
}

Row operator-(const Row &a, const Row &b) {
    Row rest{{}, Buckets(a.buckets.size())};
    rest.buckets.resize(subtract(a.histogram(), b.histogram(), rest.buckets.data()));
    rest.totals = subtract(a.totals, b.totals, rest.histogram());
    return rest;
}

void assert_same_sums(const Row &a, const Row &b) {
    ck_assert_uint_eq(a.totals.count, b.totals.count);
    ck_assert(a.totals.total_ns == b.totals.total_ns && a.totals.self_ns == b.totals.self_ns);
    ck_assert(std::equal(
        a.buckets.begin(), a.buckets.end(), b.buckets.begin(), b.buckets.end(),
        [](Bucket x, Bucket y) { return x.lowest_ns == y.lowest_ns && x.count == y.count; }));
}

Calls random_calls(std::mt19937_64 &random) {
    Calls calls(static_cast<size_t>(random() % 40));
    const auto most_bits = static_cast<unsigned>(random() % 64);
    for (uint64_t &ns : calls)
        ns = random() >> (63 - most_bits);
    return calls;
}

} // namespace

TEST(every_value_lies_in_its_bucket_and_near_its_middle) {
    std::mt19937_64 random(1);
    bool all_right = true;
    for (int i = 0; i < 100000; i++) {
        const uint64_t ns = i < 5000 ? static_cast<uint64_t>(i) : random() >> random() % 64;
        const unsigned bucket = bucket_of(ns);
        const uint64_t error = std::max(ns, middle_of(ns)) - std::min(ns, middle_of(ns));
        all_right = all_right && lowest_of(bucket) <= ns && error <= ns / 128 &&
                    (bucket + 1 == bucket_count || ns < lowest_of(bucket + 1));
    }
    ck_assert(all_right);
    ck_assert_uint_eq(bucket_of(UINT64_MAX), bucket_count - 1);
}

TEST(percentiles_are_within_one_percent_of_a_sorted_array) {
    std::mt19937_64 random(2);
    std::normal_distribution<double> normal;
    std::uniform_real_distribution<double> uniform;
    const std::function<double()> shapes[] = {
        [&] { return uniform(random); }, [&] { return std::exp(2 * normal(random)); },
        [&] { return (random() % 20 == 0 ? 1 : 0.001) * (1 + normal(random) / 10); },
        [] { return 1.0; }};
    latmet_configure("limit=off");
    int rows = 0;
    for (const auto &shape : shapes) {
        for (const uint64_t scale :
             {uint64_t{1}, uint64_t{100}, 77 * test::us, 3 * sec, thirty_days}) {
            const std::string name = "row" + std::to_string(rows++);
            Calls calls(static_cast<size_t>(1 + random() % 3000));
            for (uint64_t &ns : calls) {
                ns = static_cast<uint64_t>(
                    std::clamp<double>(shape() * static_cast<double>(scale), 1, thirty_days));
                LATMET_RECORD(name, ns);
            }
            std::sort(calls.begin(), calls.end());
            const test::Snapshot snapshot;
            const Timer &timer = snapshot.timer(name);
            for (const unsigned thousandths : {500U, 900U, 990U, 999U}) {
                const uint64_t exact = calls[(calls.size() * thousandths + 999) / 1000 - 1];
                const uint64_t found = percentile(timer.totals, timer.histogram, thousandths);
                ck_assert_uint_le(std::max(exact, found) - std::min(exact, found), exact / 100);
                ck_assert(found >= calls.front() && found <= calls.back());
            }
        }
    }
}

TEST(adding_is_associative_and_agrees_with_the_calls_together) {
    std::mt19937_64 random(3);
    for (int round = 0; round < 200; round++) {
        const Calls parts[] = {random_calls(random), random_calls(random), random_calls(random)};
        Calls all;
        for (const Calls &part : parts)
            all.insert(all.end(), part.begin(), part.end());
        const Row a = row_of(parts[0]), b = row_of(parts[1]), c = row_of(parts[2]),
                  whole = row_of(all);
        for (const Row &sum : {(a + b) + c, a + (b + c)}) {
            assert_same_sums(sum, whole);
            ck_assert(sum.totals.min_ns == whole.totals.min_ns &&
                      sum.totals.max_ns == whole.totals.max_ns);
            ck_assert(std::abs(sum.totals.stddev_ns - whole.totals.stddev_ns) <=
                      whole.totals.stddev_ns * 1e-12);
        }
    }
}

TEST(subtracting_undoes_adding) {
    std::mt19937_64 random(4);
    for (int round = 0; round < 200; round++) {
        const Row earlier = row_of(random_calls(random));
        const Row window = row_of(random_calls(random));
        assert_same_sums((earlier + window) - earlier, window);
    }
}

TEST(deviations_survive_cancellation) {
    const Row close = row_of({1000000001, 1000000002, 1000000003});
    ck_assert_double_eq_tol(close.totals.stddev_ns, 0.816497, 1e-6);
    const Row merged = row_of({1000000001}) + row_of({1000000002, 1000000003});
    ck_assert_double_eq_tol(merged.totals.stddev_ns, 0.816497, 1e-6);
    ck_assert_double_eq(row_of({5 * sec, 7 * sec}).totals.stddev_ns, 1e9);
}

TEST(a_windows_deviation_survives_a_huge_earlier_call) {
    const Row earlier = row_of({3600 * sec, 5});
    ck_assert_double_le(((earlier + row_of(Calls(10, 1000))) - earlier).totals.stddev_ns, 10);
    ck_assert_double_eq_tol(((earlier + row_of({1000, 3000})) - earlier).totals.stddev_ns, 1000,
                            30);
    const Row usual = row_of({4 * sec, 9 * sec});
    ck_assert_double_eq_tol(((usual + row_of({5 * sec, 7 * sec})) - usual).totals.stddev_ns, 1e9,
                            1);
}

TEST(an_idle_window_has_no_calls_and_the_next_has_its_own_mean) {
    const Row first = row_of(Calls(100, 50 * ms));
    const Row lifetime = first + row_of(Calls(100, 1 * ms));
    const Row after_idling = first + row_of({});
    ck_assert_uint_eq((after_idling - first).totals.count, 0);
    ck_assert_double_eq((lifetime - first).totals.mean_ns(), 1e6);
    ck_assert_double_eq_tol(static_cast<double>((lifetime - first).totals.max_ns), 1e6, 1e4);
    ck_assert_double_eq(lifetime.totals.mean_ns(), 25.5e6);
}

TEST(sorting_agrees_with_the_standard_library) {
    std::mt19937_64 random(5);
    for (int round = 0; round < 50; round++) {
        Calls ours = random_calls(random);
        Calls theirs = ours;
        stats::sort(Slice<uint64_t>{ours.data(), ours.size()}, std::less());
        std::sort(theirs.begin(), theirs.end());
        ck_assert(ours == theirs);
    }
}

TEST(a_tree_has_untimed_ancestors_and_keeps_first_seen_order) {
    std::vector<Timer> timers;
    for (const char *path : {"b/x/1", "a", "b/y", "a/z", "/api/users", "b/x/2", "end/"}) {
        timers.emplace_back().path = path;
        timers.back().totals.total_ns = 1;
    }
    os::Scratch memory;
    std::string outline;
    const Node *root = build_tree({timers.data(), timers.size()}, memory.allocator());
    for (const Node *node = next_node(root); node != nullptr; node = next_node(node)) {
        outline += std::string(node->depth, '.') + test::str(node->name) + "=" +
                   std::to_string(node->total_ns.saturated()) + " ";
    }
    ASSERT_TEXT(outline, "b=3 .x=2 ..1=1 ..2=1 .y=1 a=1 .z=1 /api=1 .users=1 end/=1 ");
}
