// Rates, windows and history when the wall clock is stepped.
#include "services/stage.hpp"

#include "tool/input/history.hpp"

using namespace test;

namespace {

// 2023-11-14T22:20:00Z
const std::string start = "freeze at 1700000400 ";

// Runs a service, and gives the count and the rate of several windows and of each interval of its
// history.
std::string figures_after(const std::string &script) {
    output_of({"rm", "-rf", "pub"});
    act(start + script);
    std::string figures = rows("count,rate", {"pub"}) + '\n';
    for (const char *since : {"--since=15s", "--since=40s", "--since=10h"})
        figures += rows("count,rate", {since, "pub"}) + '\n';
    latmet::tool::for_each_interval(the_service(), {}, [&](const latmet::tool::Snapshot &window) {
        const uint64_t count = window.timers.empty() ? 0 : window.timers[0].totals.count;
        figures += std::to_string(count) + " in " +
                   std::to_string(window.window_ns / latmet::millisecond) + " ms\n";
    });
    return figures;
}

} // namespace

TEST(a_step_of_the_clock_changes_no_figure_of_short_workers) {
    const std::string steady = figures_after("churn 60");
    ASSERT_CONTAINS(steady, "\ncall,2100,105\n");
    ASSERT_CONTAINS(steady, "\n1000 in 10000 ms\n");
    ASSERT_TEXT(figures_after("churn 35 step 3600 churn 25"), steady);
    ASSERT_TEXT(figures_after("churn 35 step -3600 churn 25"), steady);
    ASSERT_TEXT(figures_after("churn 58 step -3600 churn 2"), steady);
}

TEST(a_step_of_the_clock_changes_no_figure_of_one_process) {
    const std::string before = "tick live 6 1 ";
    const std::string steady = figures_after(before + "live 6 1");
    ck_assert(steady.starts_with("call,120,1\ncall,20,1\n"));
    for (const char *after : {"step 3600 live 6 1", "step -3600 live 6 1", "step 259200 live 6 1",
                              "step -20 live 3 1 step 20 live 3 1"})
        ASSERT_TEXT(figures_after(before + after), steady);
}

TEST(times_before_a_step_of_the_clock_are_given_on_the_clock_after_it) {
    act(start + "tick live 6 1000 step -3600 live 6 2000");
    ASSERT_TEXT(rows("count,total", {"--until=2023-11-14T21:21:05Z", "pub"}), "call,60,60000000");
    ASSERT_TEXT(rows("count,total", {"--since=2023-11-14T21:21:05Z", "pub"}), "call,60,120000000");
}

TEST(a_window_spans_a_restart_and_a_step_of_the_clock) {
    for (const std::string step : {"3600", "-3600"}) {
        act("freeze tick live 6 1");
        act("freeze step " + step + " skip 65 tick live 3 1");
        ASSERT_NEAR(cell("call", "count", {"--since=15s", "pub"}), 20);
        ASSERT_NEAR(cell("call", "count", {"--since=3min", "pub"}), 90);
        // The real time between the two runs is not known, so the bounds are wide.
        ck_assert_double_eq_tol(cell("call", "rate", {"--since=3min", "pub"}), 1, 0.3);
        output_of({"rm", "-r", "pub"});
    }
}

TEST(history_is_kept_when_the_clock_is_behind_after_a_reboot) {
    act(start + "tick live 6 1");
    const size_t points = service_files(".moment").size();
    act("at 1699996800 tick live 3 1");
    ck_assert_uint_ge(service_files(".moment").size(), points + 3);
}
