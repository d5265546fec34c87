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
