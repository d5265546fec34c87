// `latmet diff` and `latmet check`, and their exit status with --fail-if.
#include "tool/fixture.hpp"

using namespace test;

namespace {

Arguments releases(Arguments arguments) {
    KnownRun before("d", 1);
    KnownRun after("d", 2);
    before.call("gone", 5).call("faster", 400, 2).call("slower", 100, 4).call("a/worst", 10, 10);
    after.call("faster", 100, 2).call("slower", 150, 2).call("a/worst", 30, 10).call("new", 5);
    arguments.insert(arguments.begin(), {"diff", before.save("old"), after.save("new")});
    return arguments;
}

std::string server() {
    KnownRun run;
    run.call("req", 30 * millisecond, 2).call("req/db", 10 * millisecond, 4);
    run.timer("idle").open_count = 1;
    return run.save("a");
}

} // namespace

TEST(a_diff_has_the_worst_regression_first_and_marks_added_and_removed_rows) {
    ASSERT_TEXT(printed(releases({"--format=csv"})),
                "path,old_count,new_count,count_change,old_mean,new_mean,mean_change,old_p50,"
                "new_p50,p50_change,old_p99,new_p99,p99_change,status\n"
                "a/worst,10,10,0,10,30,2,10,30,2,10,30,2,\n"
                "slower,4,2,-0.5,100,150,0.5,100,150,0.5,100,150,0.5,\n"
                "faster,2,2,0,400,100,-0.75,400,100,-0.75,400,100,-0.75,\n"
                "gone,1,,,5,,,5,,,5,,,removed\n"
                "new,,1,,,5,,,5,,,5,,added\n");
    ASSERT_CONTAINS(printed(releases({"--columns=old_mean,mean_change"})),
                    " 100 ns       +50.0%\n");
}

TEST(a_misspelt_filter_beside_a_good_one_gets_a_warning) {
    const Outcome outcome =
        test::latmet({"check", "--filter=req", "--filter=bd", "--fail-if=p99 > 1s", server()});
    ASSERT_TEXT(outcome.err, "latmet: warning: --filter \"bd\" matches no row\n");
    ASSERT_CONTAINS(test::latmet({"report", "--filter=req,db", server()}).err, "not a list");
}

TEST(a_text_report_given_to_a_gate_is_named_as_one) {
    write_file("run.out", "d (pid 7 on n1) at 2027-01-05T10:00:00.000Z, after 1.00 s\n");
    ASSERT_CONTAINS(test::latmet({"check", "--fail-if=p99 > 1s", "run.out"}).err,
                    "this is a text report");
}

TEST(a_regression_in_the_tail_alone_ranks_a_row) {
    KnownRun before("d", 1);
    KnownRun after("d", 2);
    before.call("all", 10, 100).call("tail", 10, 100);
    after.call("all", 15, 100).call("tail", 10, 98).call("tail", 40, 2);
    ASSERT_TEXT(printed({"diff", "--format=csv", "--columns=regression", before.save("a"),
                         after.save("b")}),
                "path,regression\ntail,3\nall,0.5\n");
}

TEST(a_diff_gates_on_old_and_new_columns) {
    const Outcome failed = test::latmet(releases({"--fail-if", "new_p99 > 2 * old_p99"}));
    ck_assert_int_eq(failed.status, 1);
    ASSERT_CONTAINS(failed.out, "\npath     new_p99  old_p99\na/worst    30 ns    10 ns\n\n"
                                "FAILED: new_p99 > 2 * old_p99 holds for 1 of 3 rows\n");
    ASSERT_CONTAINS(printed(releases({"--fail-if", "new_p99 > 3 * old_p99"})), "\nok: ");
    const Outcome as_data = test::latmet(
        releases({"--format=json", "--derive=x=new_max-old_max", "--fail-if", "x > 30ns"}));
    ck_assert_int_eq(as_data.status, 1);
    ASSERT_TEXT(as_data.err, "latmet: failed: slower\n");
}

TEST(a_diff_that_can_judge_no_row_is_an_error) {
    ASSERT_CONTAINS(refusal(releases({"--fail-if=regression>0", "--filter=x"})), "no row matches");
    ASSERT_CONTAINS(refusal(releases({"--fail-if=regression>0", "--filter=new"})), "no row has");
    ASSERT_CONTAINS(refusal(releases({"--fail-if=p99>0"})), "there is no column \"p99\"");
}

TEST(a_check_shows_the_rows_that_fail) {
    const Outcome outcome =
        test::latmet({"check", "--fail-if", "p99 > 9ms && count > 2", server()});
    ck_assert_int_eq(outcome.status, 1);
    ASSERT_TEXT(outcome.out, "path    count      p99\nreq/db      4  10.0 ms\n\n"
                             "FAILED: p99 > 9ms && count > 2 holds for 1 of 3 rows\n");
}

TEST(a_check_passes_when_no_chosen_row_fails) {
    ASSERT_TEXT(printed({"check", "--filter=db", "--fail-if=p99>10ms", server()}),
                "ok: p99>10ms holds for 0 of 1 row\n");
    ASSERT_TEXT(printed({"check", "--format=json", "--fail-if=p99>1s", server()}),
                "{\"rows\":[\n]}\n");
}

TEST(any_of_several_formulas_fails_a_check) {
    const Outcome outcome =
        test::latmet({"check", "--format=csv", "--fail-if=open", "--fail-if=max>1s", server()});
    ck_assert_int_eq(outcome.status, 1);
    ASSERT_TEXT(outcome.out, "path,count,open,max\nidle,0,1,\n");
}

TEST(a_check_that_matches_no_row_is_an_error) {
    ASSERT_TEXT(refusal({"check", "--filter=typo", "--fail-if=p99>1s", server()}),
                "no row matches, so nothing was checked");
    ASSERT_CONTAINS(refusal({"check", "--fail-if=p99>1s", KnownRun().save("empty")}), "no row");
    ASSERT_TEXT(refusal({"check", "--filter=idle", "--fail-if=p99>1s", server()}),
                "no row has the data for \"p99>1s\", so nothing was checked");
    ASSERT_CONTAINS(refusal({"check", server()}), "--fail-if is required");
}

TEST(a_gate_on_the_oldest_open_call_passes_when_nothing_is_open) {
    KnownRun().call("req", millisecond).save("a");
    ASSERT_TEXT(printed({"check", "--fail-if=oldest_open > 5s", "a"}),
                "ok: oldest_open > 5s holds for 0 of 1 row\n");
    printed({"check", "--derive=age=oldest_open / 1s", "--fail-if=age > 5 or p99 > 1s", "a"});
    printed({"diff", "--fail-if=new_oldest_open > 5s", "a", "a"});
    ck_assert_int_eq(
        test::latmet({"check", "--fail-if=oldest_open > 5s || counter('typo') > 0", "a"}).status,
        2);
}

TEST(a_gate_names_a_hung_call_that_it_cannot_see) {
    KnownRun run;
    latmet::tool::Timer &timer = run.call("req", millisecond, 100).call("other", 1).timer("req");
    timer.open_count = 1;
    timer.oldest_open_ns = millisecond / 2;
    printed({"check", "--fail-if=p99 > 20ms", run.save("busy")});
    timer.oldest_open_ns = 3 * second;
    run.snapshot.open.push_back({"req", "GET /cart", 77, 3 * second, false});
    const Outcome outcome = test::latmet({"check", "--fail-if=p99 > 20ms", run.save("hung")});
    ck_assert_int_eq(outcome.status, 0);
    const char *call =
        "\"req\" with the label \"GET /cart\" on thread 77 is still open after 3.00 s";
    ASSERT_CONTAINS(outcome.err, call);
    ASSERT_CONTAINS(test::latmet({"diff", "--fail-if=p99_change > 20%", "busy", "hung"}).err, call);
    printed({"check", "--filter=other", "--fail-if=p99 > 20ms", "hung"});
    printed({"check", "--fail-if=p99 > 20ms || oldest_open > 5s", "hung"});
}

TEST(a_change_compared_with_a_bare_percentage_gets_a_warning) {
    const Outcome outcome = test::latmet(releases({"--fail-if=p99_change > 20"}));
    ck_assert_int_eq(outcome.status, 0);
    ASSERT_CONTAINS(outcome.err, "20 is taken as 2000%; write 20% or 2000%");
    ck_assert_int_eq(test::latmet(releases({"--fail-if=p99_change > 20%"})).status, 1);
}

TEST(a_gate_may_test_a_column_of_words) {
    ASSERT_TEXT(test::latmet(releases({"--format=csv", "--fail-if=status == \"removed\""})).err,
                "latmet: failed: gone\n");
    ASSERT_CONTAINS(refusal(releases({"--fail-if=status == 'gone'"})),
                    "one of \"added\", \"removed\"");
    ASSERT_CONTAINS(refusal(releases({"--fail-if=status"})), "is text, not a number");
}
