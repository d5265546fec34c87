// The statistics behind diff's verdicts: their values against SciPy's, and how often a gate errs.
#include "tool/fixture.hpp"

#include "tool/table/compare.hpp"
#include "tool/table/noise.hpp"

#include <algorithm>
#include <random>

using namespace test;

namespace {

struct Reference {
    int old_runs;
    int new_runs;
    double old_spread;
    double new_spread;
    double shift;
    double low;
    double high;
    double p_value;
};

// From SciPy 1.10.1, with the logarithms
//     a = old_spread * sin(arange(old_runs) ** 2)
//     b = shift + new_spread * cos(arange(new_runs) ** 2)
// `low` and `high` are the two values of s at which ttest_ind(b - s, a, equal_var=False).pvalue is
// 0.05, and `p_value` is ttest_ind(b, a).pvalue / 2.
constexpr Reference references[] = {
    {2, 2, 0.1, 0.1, 1, 0.75870485, 1.31117829, 1.0695116e-03},
    {2, 2, 0.001, 0.2, 0.5, 0.06971490, 1.23750409, 2.4553090e-03},
    {2, 3, 0.1, 0.3, 0.2, -0.33723291, 0.83041755, 1.4606101e-01},
    {3, 3, 0.05, 0.05, -0.7, -0.78052741, -0.59273959, 1.7255302e-05},
    {5, 5, 0.1, 0.1, 0.7, 0.56056306, 0.79179635, 3.6612336e-07},
    {5, 5, 0.02, 0.3, 0.1, -0.29654372, 0.37701692, 3.7451014e-01},
    {10, 2, 0.05, 0.2, 0.4, 0.09342466, 1.03042442, 2.2568536e-09},
    {4, 9, 0.3, 0.1, -0.3, -0.64532638, -0.01644594, 5.2560308e-04},
    {16, 16, 0.2, 0.2, 0.25, 0.23376141, 0.43407175, 7.3845755e-08},
    {40, 25, 0.1, 0.4, 0.3, 0.26402235, 0.49549626, 4.8491307e-12},
    {300, 300, 0.5, 0.5, 0.15, 0.11635708, 0.22986188, 1.8065182e-09},
    {2000, 2000, 0.5, 0.5, 0.07, 0.04557389, 0.08942379, 8.6257072e-10},
};

// Runs of a program whose calls have log-normal durations with a sigma of 1. Making a row is slow,
// so each run draws its rows from a stock.
class NoisyProgram {
public:
    explicit NoisyProgram(int calls, double factor = 1) : random_(calls + std::lround(factor)) {
        std::lognormal_distribution<double> duration_ns(std::log(1e5 * factor), 1);
        for (latmet::tool::Timer &row : stock_) {
            KnownRun run;
            for (int i = 0; i < calls; i++)
                run.call("", static_cast<uint64_t>(duration_ns(random_)));
            row = run.timer("");
        }
    }

    latmet::tool::Timer row(int number) {
        latmet::tool::Timer row = stock_[random_() % stock_.size()];
        row.path = std::to_string(number);
        return row;
    }

    latmet::tool::Runs five_runs(int rows) {
        latmet::tool::Runs runs;
        for (int i = 0; i < 5; i++) {
            runs.push_back(KnownRun("d", ++last_pid_).snapshot);
            for (int number = 0; number < rows; number++)
                runs.back().timers.push_back(row(number));
        }
        return runs;
    }

private:
    std::mt19937_64 random_;
    std::vector<latmet::tool::Timer> stock_ = std::vector<latmet::tool::Timer>(1000);
    uint64_t last_pid_ = 0;
};

// The exit status of the README's gate.
int readme_gate(const latmet::tool::Runs &before, const latmet::tool::Runs &after) {
    Arguments arguments{"diff", "--fail-if", "slower or new_error_ratio > old_error_ratio + 1%"};
    for (const latmet::tool::Runs *side : {&before, &after}) {
        arguments.emplace_back(side == &before ? "--old" : "--new");
        for (const latmet::tool::Snapshot &run : *side) {
            arguments.push_back(std::to_string(arguments.size()) + ".json");
            write_file(arguments.back(), to_json(run));
        }
    }
    const int status = test::latmet(arguments).status;
    ck_assert(status == 0 || status == 1);
    return status;
}

} // namespace

TEST(intervals_and_p_values_agree_with_scipy_for_any_number_of_runs) {
    for (const Reference &reference : references) {
        std::vector<double> before(static_cast<size_t>(reference.old_runs));
        std::vector<double> after(static_cast<size_t>(reference.new_runs));
        for (size_t i = 0; i < before.size(); i++)
            before[i] = exp(reference.old_spread * sin(static_cast<double>(i * i)));
        for (size_t i = 0; i < after.size(); i++)
            after[i] =
                exp(reference.shift + reference.new_spread * cos(static_cast<double>(i * i)));
        const auto [low, high] =
            latmet::tool::change_interval(before, after).value_or(latmet::tool::Interval{0, 0});
        ASSERT_NEAR(log1p(low), reference.low);
        ASSERT_NEAR(log1p(high), reference.high);
        ASSERT_NEAR(latmet::tool::p_value(before, after) / reference.p_value, 1);
    }
}

TEST(runs_that_agree_by_rounding_do_not_prove_a_change) {
    // SciPy: t.sf(log(1.3) / (0.07 / sqrt(3)), 2)
    ASSERT_NEAR(latmet::tool::p_value({10, 10}, {13, 13}, 0.07), 0.01145788);
    ASSERT_NEAR(latmet::tool::p_value({10, 10}, {13, 13}), 0);
    ASSERT_NEAR(latmet::tool::p_value({10, 10}, {10, 10}), 0.5);
}

// Few calls and a wide spread make the most false alarms.
TEST(the_gate_seldom_fails_an_unchanged_program_whatever_its_number_of_rows) {
    NoisyProgram program(200);
    for (const auto &[rows, trials] : {std::pair(10, 200), {500, 20}}) {
        int false_alarms = 0;
        for (int trial = 0; trial < trials; trial++) {
            const latmet::tool::Runs before = program.five_runs(rows);
            const auto table = latmet::tool::compare(before, program.five_runs(rows));
            false_alarms += any_above(table, "slower", 0) ? 1 : 0;
        }
        printf("# %d rows: %d false alarms in %d trials\n", rows, false_alarms, trials);
        ck_assert_int_le(false_alarms, trials * 5 / 100);
    }
}

TEST(the_readme_gate_passes_50_noisy_rows_and_catches_one_that_is_twice_as_slow) {
    constexpr int trials = 20;
    NoisyProgram program(200);
    NoisyProgram twice_as_slow(200, 2);
    int false_alarms = 0;
    int caught = 0;
    for (int trial = 0; trial < trials; trial++) {
        const latmet::tool::Runs before = program.five_runs(50);
        latmet::tool::Runs after = program.five_runs(50);
        false_alarms += readme_gate(before, after);
        for (latmet::tool::Snapshot &run : after)
            run.timers[0] = twice_as_slow.row(0);
        caught += readme_gate(before, after);
    }
    printf("# %d false alarms and %d caught in %d trials\n", false_alarms, caught, trials);
    ck_assert_int_le(false_alarms, trials * 5 / 100);
    ck_assert_int_ge(caught, trials * 90 / 100);
}
