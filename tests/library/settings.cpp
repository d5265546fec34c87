// How rules reach rows, and their layers.
#include "library/fixture.hpp"
#include "os/cycle_counter.hpp"
#include "os/time.hpp"
#include "settings/values.hpp"

#include <cerrno>
#include <unistd.h>

using namespace test;

namespace {

std::string rules_in_force() {
    const Snapshot snapshot;
    std::string list;
    for (const latmet::stats::Rule &rule : snapshot.settings)
        list += str(rule.text) + "@" + str(rule.layer) + " ";
    return list;
}

bool is_slow(const std::string &name, uint64_t ns) {
    LATMET_RECORD(name, ns);
    return !take_lines().empty();
}

} // namespace

TEST(a_later_rule_wins_and_default_removes_one) {
    use_fake_clock_and_log("db_*:limit=20ms; limit=250ms");
    ck_assert(!is_slow("db_read", 30 * ms));
    configure("db_*:limit=20ms");
    ck_assert(is_slow("db_read", 30 * ms));
    ck_assert(!is_slow("web", 30 * ms));
    ASSERT_TEXT(rules_in_force(), "limit=250ms@configure db_*:limit=20ms@configure ");
    configure("db_*:limit=default");
    ck_assert(!is_slow("db_read", 30 * ms));
    ck_assert(is_slow("db_read", 300 * ms));
}

TEST(the_highest_stack_leaves_out_rules_that_stronger_ones_replace) {
    using namespace latmet::settings;
    const auto give = [](Layer layer, const char *rules) {
        Problem problem;
        ck_assert_int_eq(change(layer, rules, problem), 0);
        return process_values(InForce());
    };
    ProcessValues values = give(Layer::configure, "stack=on; db:stack=all; web:stack=off");
    ck_assert(values.highest_stack == Stack::all && values.any_cause_or_stack() && values.monitor);
    ck_assert(site_values(InForce(), "db", {}).stack == Stack::all);
    ck_assert(site_values(InForce(), "web", {}).stack == Stack::off);
    ck_assert(site_values(InForce(), "other", {}).stack == Stack::on);

    values = give(Layer::environment, "db:stack=off; monitor=off");
    ck_assert(values.highest_stack == Stack::on && !values.monitor);
    values = give(Layer::environment, "stack=off");
    ck_assert(values.highest_stack == Stack::off && !values.any_cause_or_stack());
    ck_assert(!values.monitor);

    values = give(Layer::live, "db:stack=all");
    ck_assert(values.highest_stack == Stack::all && values.highest_own_stack == Stack::off);
}

TEST(the_variable_beats_latmet_configure_and_is_read_once) {
    setenv("LATMET", "limit=5ms", 1);
    use_fake_clock_and_log("call:limit=1h; burst=9");
    setenv("LATMET", "limit=off", 1);
    configure("limit=default");
    ck_assert(is_slow("call", 6 * ms));
    ASSERT_TEXT(rules_in_force(),
                "call:limit=1h@configure burst=9@configure limit=5ms@environment ");
}

TEST(a_bad_variable_is_logged_once_and_its_good_rules_apply) {
    setenv("LATMET", "burst=x; limit=5ms; nonsense", 1);
    use_fake_clock_and_log();
    LATMET_RECORD("call", 1 * ms);
    expect_line(LOG_WARNING,
                "latmet: bad setting in LATMET: line 1, column 7: burst: \"x\" is not a "
                "whole number from 0 to 1000000 (the first of 2 bad rules)");
    configure("");
    expect_no_line();
    ck_assert(is_slow("call", 6 * ms));
}

TEST(configure_is_all_or_nothing_and_its_error_is_the_threads_own) {
    ck_assert_int_eq(latmet_configure("limit=5ms\nburst=-1"), -EINVAL);
    ASSERT_CONTAINS(latmet_error(), "line 2, column 7: burst: \"-1\" is not a whole number");
    ASSERT_TEXT(rules_in_force(), "");
    on_threads(1, [] { ASSERT_TEXT(latmet_error(), ""); });
    ck_assert_int_eq(latmet_configure(nullptr), -EINVAL);
}

TEST(repeating_rules_adds_none_and_too_many_are_refused) {
    std::string rules;
    for (int i = 0; i < 1000; i++)
        rules += "row" + std::to_string(i) + ":burst=1\n";
    configure(rules);
    configure(rules);
    ck_assert_int_eq(latmet_configure("one_more:burst=1"), -EINVAL);
    ASSERT_CONTAINS(latmet_error(), "more than 1000 rules");
}

TEST(a_pattern_matches_a_row_by_its_path_or_its_sites_own_name) {
    use_fake_clock_and_log("db:limit=1ms; req/cache:limit=1ms; file:limit=1ms");
    LATMET_SCOPE("req");
    scope_taking("db", 2 * ms);
    expect_line(LOG_WARNING, warning("req/db", 2000));
    scope_taking("cache", 2 * ms);
    expect_line(LOG_WARNING, warning("req/cache", 2000));
    ck_assert(!is_slow("compile/file", 2 * ms));
}

TEST(the_name_setting_names_the_source) {
    ASSERT_TEXT(str(Snapshot().source.name), program_invocation_short_name);
    configure("name=Front End");
    ASSERT_TEXT(str(Snapshot().source.name), "Front End");
}

TEST(the_clock_is_chosen_before_the_first_timed_call) {
    scope_taking("call", 0);
    configure("clock=monotonic");
    ck_assert_int_eq(latmet_configure("burst=1; clock=tsc"), -EINVAL);
    ASSERT_TEXT(latmet_error(),
                "line 1, column 10: clock cannot change after the first timed call");
    ASSERT_TEXT(str(Snapshot().clock), "monotonic");
}

TEST(getting_a_site_is_no_timed_call) {
    ck_assert_ptr_nonnull(latmet_get_site("call"));
    configure("log=none; clock=tsc");
}

TEST(clock_tsc_agrees_with_the_monotonic_clock_or_says_that_it_falls_back) {
    capture_log();
    configure("clock=tsc");
    const bool trusted = latmet::os::kernel_trusts_cycle_counter();
    ASSERT_TEXT(str(Snapshot().clock), trusted ? "tsc" : "monotonic");
    ck_assert_uint_eq(take_lines().size(), trusted ? 0 : 1);
    for (int i = 0; i < 30; i++) {
        const uint64_t before = latmet::os::monotonic_ns();
        latmet_span span = LATMET_BEGIN("call");
        const uint64_t begun = latmet::os::monotonic_ns();
        usleep(12000);
        const uint64_t ending = latmet::os::monotonic_ns();
        const uint64_t ns = latmet_end(&span);
        const uint64_t after = latmet::os::monotonic_ns();
        ck_assert_uint_ge(ns + ns / 1000, ending - begun);
        ck_assert_uint_le(ns - ns / 1000, after - before);
    }
}

TEST(a_pattern_that_is_probably_a_slip_gets_a_line_and_keeps_its_meaning) {
    use_fake_clock();
    capture_log();
    setenv("LATMET", "\"db\":limit=20ms", 1);
    configure("db,cache:limit=20ms");
    const auto lines = take_lines();
    ck_assert_uint_eq(lines.size(), 2);
    ASSERT_CONTAINS(lines[0].text, "its quotes are matched too");
    ASSERT_CONTAINS(lines[1].text, "the pattern \"db,cache\": it is one name and not a list");
    ck_assert(is_slow("db,cache", 30 * ms));
}
