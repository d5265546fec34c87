// tests/bench/judge.awk, which decides whether `contrib/dev bench` passes.
#include "support/files.hpp"
#include "support/process.hpp"
#include "support/runner.hpp"

namespace {

constexpr const char *bounds = "# A comment\n"
                               "varies:  Calls\n"
                               "  1.5     1.15    scope, 1 thread\n"
                               "exact:   Counts\n"
                               "  0       0       calls lost\n";

test::Outcome judge(const std::string &figures, const std::string &option = "whole=0") {
    const std::string script = SOURCE_ROOT "/tests/bench/judge.awk";
    test::write_file("bounds", bounds);
    test::write_file("figures", figures);
    return test::run({"awk", "-f", script, "-v", option, "bounds", "figures"});
}

std::string run_with(const std::string &value) {
    return "\nCalls\n  scope, 1 thread     " + value + "  (60.0 ns)\n  unlisted   99.000  \n";
}

} // namespace

TEST(the_benchmark_passes_a_figure_between_its_goal_and_its_bound) {
    const test::Outcome outcome = judge(run_with("1.500"));
    ck_assert_int_eq(outcome.status, 0);
    ASSERT_CONTAINS(outcome.out, " bound 1.5    goal 1.15   short of the goal\n");
    ASSERT_CONTAINS(judge(run_with("1.150")).out, " bound 1.5    goal 1.15\n");
}

TEST(the_benchmark_fails_if_any_run_is_over_the_bound) {
    for (const char *value : {"1.501", "10.000", "-nan", "inf"}) {
        const test::Outcome outcome = judge(run_with("1.0") + run_with(value) + run_with("1.1"));
        ck_assert_int_eq(outcome.status, 1);
        ASSERT_CONTAINS(outcome.out, "OVER THE BOUND");
    }
    ck_assert_int_eq(judge("Counts\n  calls lost   1.000  \n").status, 1);
}

TEST(the_benchmark_fails_if_a_listed_figure_is_missing) {
    for (const test::Outcome &outcome :
         {judge(""), judge("Calls\n  renamed   1.000  \n"), judge(run_with("1.0") + "Calls\n"),
          judge(run_with("1.0"), "whole=1")}) {
        ck_assert_int_eq(outcome.status, 1);
        ASSERT_CONTAINS(outcome.out, "MISSING: ");
    }
    ck_assert_int_eq(judge(run_with("1.0") + "Counts\n  Skipped: no tool.\n", "whole=1").status, 0);
}

TEST(the_benchmark_suggests_bounds_with_a_margin_and_keeps_exact_ones) {
    judge(run_with("2.0") + run_with("1.2") + "Counts\n  calls lost   3.000  \n", "suggest=new");
    std::string expected = bounds;
    ASSERT_TEXT(test::read_file("new"), expected.replace(expected.find("1.5"), 3, "2.3"));
    judge(run_with("0.5"), "suggest=new");
    ASSERT_CONTAINS(test::read_file("new"), "  1.15    1.15    scope, 1 thread\n");
}
