// Calls that were marked as failed.
#include "tool/fixture.hpp"

using namespace test;

TEST(the_columns_tell_failures_from_successes) {
    KnownRun run;
    run.call("get", 1000, 20).fail("get", 10, 80).call("put", 50).fail("never", 7, 2).save("a");
    ASSERT_TEXT(rows("count,p50,errors,error_ratio,ok_mean,ok_p50,ok_p99", {"--sort=path", "a"}),
                "get,100,10,80,0.8,1000,1000,1000 never,2,7,2,1,,, put,1,50,0,0,50,50,50");
}

TEST(failures_are_added_and_subtracted) {
    KnownRun run;
    const std::string first = run.call("get", 100).fail("get", 10, 3).at(10).json();
    write_file("day", first + run.call("get", 120).fail("get", 20).at(20).json());
    ASSERT_TEXT(rows("count,errors,ok_mean,ok_p50", {"--since=10s", "day"}), "get,2,1,120,120");
    printed({"merge", "-o", "sum", "day", KnownRun("other", 9).fail("get", 30).save("b")});
    ASSERT_TEXT(rows("count,errors,ok_mean,ok_p50", {"sum"}), "get,7,5,110,100");
}

TEST(a_report_shows_failures_only_where_there_are_any) {
    KnownRun run;
    ASSERT_CONTAINS(run.call("get", 1000).json(), "\"failed\":null");
    ck_assert(printed({"report", run.save("a")}).find("error") == std::string::npos);
    ASSERT_CONTAINS(printed({"report", run.fail("get", 10).save("a")}), "error_ratio");
    ASSERT_CONTAINS(printed({"report", "--format=json", "a"}), "\"errors\":1,\"error_ratio\":0.5");
}

TEST(failures_are_taken_from_coarse_buckets_too) {
    KnownRun run;
    run.call("get", 9000, 20).fail("get", 1000, 80).timer("get").histogram[0].lowest_ns = 960;
    ASSERT_NEAR(cell("get", "ok_p50", {run.save("a")}), 9000);
}

TEST(failures_that_have_no_histogram_leave_the_successes_no_percentiles) {
    KnownRun run;
    run.call("get", 1000, 20).fail("get", 10, 80).timer("get").failed.histogram[0].count = 70;
    ASSERT_TEXT(rows("p50,percentile_error,ok_mean,ok_p50", {run.save("a")}), "get,10,0.01,1000,");
}

TEST(a_slow_call_that_failed_is_shown_as_that) {
    KnownRun run;
    run.fail("get", 2 * second);
    run.snapshot.slow_calls = {{"get", "cart", 816, 2 * second, run.snapshot.time_ms}};
    ASSERT_LACKS(printed({"report", run.save("a")}), "(failed)");
    run.snapshot.slow_calls[0].failed = true;
    ASSERT_CONTAINS(printed({"report", run.save("a")}), "get \"cart\" (failed) on thread 816");
}

TEST(one_point_more_errors_is_the_same_however_it_is_rounded) {
    for (const uint64_t errors : {1U, 5U, 6U, 14U, 28U, 56U}) {
        KnownRun("d", 1).call("get", 10, 100 - errors).fail("get", 10, errors).save("old");
        KnownRun("d", 2).call("get", 10, 99 - errors).fail("get", 10, errors + 1).save("new");
        ASSERT_LACKS(
            printed({"diff", "--fail-if=new_error_ratio > old_error_ratio + 1%", "old", "new"}),
            "more calls fail");
        const char *at_least = "--fail-if=new_error_ratio - old_error_ratio >= 1%";
        ck_assert_int_eq(test::latmet({"diff", at_least, "old", "new"}).status, 1);
    }
}

TEST(a_gate_names_a_new_row_that_it_cannot_compare) {
    KnownRun("d", 1).call("get", 10).save("old");
    KnownRun("d", 2).call("get", 10).fail("fetch", 10).save("new");
    ASSERT_CONTAINS(
        test::latmet({"diff", "--fail-if=new_error_ratio > old_error_ratio", "old", "new"}).err,
        "\"fetch\" was not checked: it is new, and 100.0% of its calls fail");
}

TEST(the_librarys_text_report_lists_failures) {
    KnownRun run;
    ASSERT_LACKS(run.call("get", 1000, 20).text(), "Failed");
    ASSERT_CONTAINS(
        run.fail("get", 10, 80).text(),
        "Failed calls:\n        80     80.0%  get, mean 10 ns against 1.00 µs for the rest\n");
}

TEST(a_diff_shows_that_a_gain_is_calls_failing_fast) {
    KnownRun("d", 1).call("get", millisecond, 100).save("old");
    KnownRun("d", 2).call("get", millisecond, 20).fail("get", 10 * microsecond, 80).save("new");
    const char *note = "more calls fail in \"get\": 80.0%, from 0.0%";
    ASSERT_CONTAINS(printed({"diff", "old", "new"}), "new_error_ratio");
    ASSERT_CONTAINS(printed({"diff", "old", "new"}), note);
    const Outcome as_data = test::latmet({"diff", "--format=csv", "old", "new"});
    ASSERT_CONTAINS(as_data.out, ",p99_change,status\n");
    ASSERT_CONTAINS(as_data.err, note);
    ASSERT_CONTAINS(test::latmet({"diff", "--fail-if=errors_change > 10%", "old", "new"}).err,
                    "\"get\" was not checked: its errors grew from 0");
}
