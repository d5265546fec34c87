// diff with several runs a side.
#include "tool/fixture.hpp"

#include "tool/table/compare.hpp"
#include "tool/table/formula.hpp"
#include "tool/table/noise.hpp"

#include <algorithm>
#include <random>

using namespace test;
using latmet::tool::Runs;

namespace {

// Makes five runs a side, whose usual durations are 2% apart. A side's function is called with each
// run and its usual duration.
template <class Old, class New>
Arguments sides(Old old_work, New new_work, Arguments arguments) {
    arguments.insert(arguments.begin(), "diff");
    for (uint64_t i = 0; i < 10; i++) {
        KnownRun run("d", 100 + i);
        const uint64_t ns = (100 + 2 * (i % 5)) * microsecond;
        i < 5 ? old_work(run, ns) : new_work(run, ns);
        if (i % 5 == 0)
            arguments.push_back(i == 0 ? "--old" : "--new");
        arguments.push_back(run.save(std::to_string(i)));
    }
    return arguments;
}

void steady(KnownRun &run, uint64_t ns) {
    run.call("x", ns, 200);
}

template <class New>
Outcome verdict_of(New new_work, const std::string &threshold = "25%") {
    return test::latmet(sides(
        steady, new_work, {"--format=csv", "--columns=verdict,slower", "--threshold", threshold}));
}

auto times(double factor) {
    return [factor](KnownRun &run, uint64_t ns) {
        steady(run, static_cast<uint64_t>(factor * static_cast<double>(ns)));
    };
}

// Each row's usual calls and its tail have 10% of noise, independent of each other and of other
// rows.
Runs noisy_runs(std::mt19937_64 &random, double first_row_factor) {
    Runs runs;
    std::lognormal_distribution<double> noise(0, 0.1);
    for (uint64_t i = 0; i < 5; i++) {
        KnownRun run("d", i);
        for (int row = 0; row <= 50; row++) {
            const double ns = 1e5 * (row == 0 ? first_row_factor : 1);
            run.call(std::to_string(row), static_cast<uint64_t>(ns * noise(random)), 97);
            run.call(std::to_string(row), static_cast<uint64_t>(5 * ns * noise(random)), 3);
        }
        runs.push_back(run.snapshot);
    }
    return runs;
}

} // namespace

TEST(the_interval_is_welchs_on_logarithms) {
    // The logarithms are 1, 2, 3 and 2, 4, 6, 8: a difference of 3, a standard error of the square
    // root of 2, and 4.08 degrees of freedom, for which SciPy's t is 2.7562849.
    const auto interval =
        latmet::tool::change_interval({exp(1), exp(2), exp(3)}, {exp(2), exp(4), exp(6), exp(8)})
            .value_or(latmet::tool::Interval{0, 0});
    ASSERT_NEAR(log1p(interval.low), 3 - 2.7562849 * sqrt(2));
    ASSERT_NEAR(log1p(interval.high), 3 + 2.7562849 * sqrt(2));
    ck_assert(!latmet::tool::change_interval({1}, {2, 3}));
}

TEST(a_verdict_needs_a_change_past_both_the_noise_and_the_threshold) {
    ASSERT_CONTAINS(verdict_of(times(1.5)).out, "x,slower,1\n");
    ASSERT_CONTAINS(verdict_of(times(0.5)).out, "x,faster,0\n");
    ASSERT_CONTAINS(verdict_of(times(1.1)).out, "x,same,0\n");
    ASSERT_CONTAINS(verdict_of(times(1.1), "5%").out, "x,slower,1\n");
    ASSERT_CONTAINS(verdict_of(times(1.24)).out, "x,unsure,0\n");
    const auto one_bad_run = [](KnownRun &run, uint64_t ns) {
        steady(run, ns == 100000 ? 30 * ns : ns);
    };
    ASSERT_CONTAINS(verdict_of(one_bad_run).out, "x,unsure,0\n");
    const auto slow_tail = [](KnownRun &run, uint64_t ns) {
        run.call("x", ns, 196).call("x", 2 * ns, 4);
    };
    ASSERT_CONTAINS(verdict_of(slow_tail).out, "x,slower,1\n");
    ASSERT_CONTAINS(verdict_of(steady, "25").err, "is not a percentage");
}

TEST(a_verdict_allows_for_the_number_of_rows_that_are_chosen) {
    // For x, SciPy's t-test gives 0.00056, which is 5% divided by 3 statistics and by 29 rows.
    const auto verdict = [](int rows, double factor, const char *filter) {
        const auto with_others = [rows](double x_factor) {
            return [rows, x_factor](KnownRun &run, uint64_t ns) {
                times(x_factor)(run, ns);
                for (int i = 1; i < rows; i++)
                    run.call(std::to_string(i), ns, 200);
            };
        };
        return test::latmet(
            sides(with_others(1), with_others(factor),
                  {"--format=csv", "--columns=verdict", "--threshold=5%", "--filter", filter}));
    };
    ASSERT_CONTAINS(verdict(5, 1.1, "*").out, "x,slower\n");
    ASSERT_TEXT(verdict(5, 1.1, "*").err, "");
    ASSERT_CONTAINS(verdict(5, 1 / 1.1, "*").out, "x,faster\n");
    const Outcome among_many = verdict(200, 1.1, "*");
    ASSERT_CONTAINS(among_many.out, "x,unsure\n");
    ASSERT_CONTAINS(among_many.err, "\"x\" may be slower, but among so many figures");
    ASSERT_CONTAINS(verdict(200, 1 / 1.1, "*").out, "x,unsure\n");
    ASSERT_CONTAINS(verdict(200, 1.1, "x").out, "x,slower\n");
}

TEST(a_gate_with_under_five_runs_on_a_side_is_said_to_be_weak) {
    ASSERT_LACKS(printed(sides(steady, steady, {"--fail-if=slower"})), "weak");
    ASSERT_CONTAINS(printed({"diff", "--fail-if=slower", "--old", "0", "1", "--new", "5", "6"}),
                    "Note: 2 runs against 2 make a weak gate");
    const Outcome outcome = shell("latmet diff --format=csv --old [0-4] --new [5-8]");
    ck_assert_int_eq(outcome.status, 0);
    ASSERT_CONTAINS(outcome.err, "5 runs against 4 make a weak gate");
}

TEST(formulas_can_use_the_verdict_and_the_interval) {
    for (const char *formula : {"slower", "verdict == \"slower\"", "verdict != same",
                                "40% < p99_change_low < p99_change < p99_change_high < 60%"}) {
        ck_assert_int_eq(test::latmet(sides(steady, times(1.5), {"--fail-if", formula})).status, 1);
        printed(sides(steady, steady, {"--fail-if", formula}));
    }
}

TEST(calls_that_fail_fast_are_not_faster_and_mending_them_is_not_slower) {
    const auto failing = [](KnownRun &run, uint64_t ns) {
        run.call("x", ns, 200).fail("x", 100, 800);
    };
    ASSERT_CONTAINS(verdict_of(failing).out, "x,unsure,0\n");
    ASSERT_CONTAINS(verdict_of(failing).err, "more calls fail in \"x\": 80.0%");
    printed(sides(failing, steady, {"--fail-if=slower"}));
}

TEST(too_few_calls_for_a_percentile_are_said_to_be) {
    const Outcome outcome =
        verdict_of([](KnownRun &run, uint64_t ns) { run.call("x", ns, 19).call("x", 2 * ns); });
    ASSERT_CONTAINS(outcome.out, "x,unsure,0\n");
    ASSERT_CONTAINS(outcome.err, "too few calls to judge the p99 of \"x\"");
}

TEST(one_run_a_side_is_said_to_be_and_passes_no_gate_on_the_verdict) {
    sides(steady, times(9), {});
    const char *note = "1 run against 1 cannot tell a change from noise";
    ASSERT_CONTAINS(printed({"diff", "--old", "0", "--new", "5"}), note);
    ASSERT_CONTAINS(printed({"diff", "0", "5"}), note);
    ASSERT_CONTAINS(refusal({"diff", "--fail-if=slower", "0", "5"}), note);
    const Outcome twice = test::latmet({"diff", "--old", "0", "0", "--new", "5", "5"});
    ASSERT_CONTAINS(twice.err, "0 holds a run that was given before");
    ASSERT_CONTAINS(twice.out, note);
    for (const Arguments &arguments : {Arguments{"diff", "0"},
                                       {"diff", "--old", "0", "1"},
                                       {"diff", "2", "--old", "0", "--new", "5"}})
        ASSERT_CONTAINS(refusal(arguments), "give OLD and NEW, or --old");
}

TEST(one_target_holds_several_runs_unless_they_lived_together) {
    std::string in_turn;
    std::string together;
    for (int i = 0; i < 3; i++) {
        in_turn += KnownRun("d", 1, 10L * i).call("x", 100, 100).at(5).json();
        together += KnownRun("d", 1, i).call("x", 100, 100).at(5).json();
    }
    write_file("in_turn", in_turn);
    write_file("together", together);
    ASSERT_CONTAINS(printed({"diff", "--old", "in_turn", "--new", "together"}), "3 runs against 1");
}

TEST(in_a_simulation_the_gate_seldom_fails_an_unchanged_program_or_misses_a_regression) {
    constexpr int trials = 200;
    std::mt19937_64 random(1);
    int false_alarms = 0;
    int caught = 0;
    for (int trial = 0; trial < trials; trial++) {
        // The first row has the regression and the other 50 have none.
        const Runs before = noisy_runs(random, 1);
        const std::vector<double> slower =
            evaluate({"--fail-if", "slower"},
                     latmet::tool::compare(before, noisy_runs(random, 1.5)))
                .values;
        caught += slower[0] == 1 ? 1 : 0;
        false_alarms += std::count(slower.begin() + 1, slower.end(), 1) != 0 ? 1 : 0;
    }
    printf("# %d false alarms and %d caught in %d trials\n", false_alarms, caught, trials);
    ck_assert_int_le(false_alarms, trials * 5 / 100);
    ck_assert_int_ge(caught, trials * 95 / 100);
}
