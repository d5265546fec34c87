// A percentile that may be more than 1% out is marked wherever it is shown.
#include "tool/fixture.hpp"

using namespace test;

namespace {

KnownRun short_of_memory() {
    KnownRun run;
    run.call("fine", millisecond, 10).call("coarse", millisecond, 10);
    run.timer("coarse").percentile_error = 0.07;
    return run;
}

constexpr const char *coarse =
    "the percentiles of \"coarse\" are only within 7%; raise the program's memory setting\n";

} // namespace

TEST(every_table_says_when_percentiles_are_worse_than_one_percent) {
    const std::string file = short_of_memory().save("a");
    ASSERT_CONTAINS(read_file(file), "\"percentile_error\":0.07,");
    ASSERT_CONTAINS(printed({"report", file}), "~1.00 ms");
    ASSERT_CONTAINS(printed({"report", file}), coarse);
    ASSERT_CONTAINS(printed({"check", "--fail-if=p99 > 1s", file}), coarse);
    ASSERT_CONTAINS(printed({"diff", KnownRun("new", 9).save("b"), file}), coarse);
    ASSERT_CONTAINS(test::latmet({"report", "--format=csv", file}).err, coarse);
    ASSERT_CONTAINS(test::latmet({"report", "--format=csv", file}).out, ",percentile_error\n");
    ck_assert(printed({"report", "--filter=fine", file}).find('~') == std::string::npos);
}

TEST(the_librarys_text_report_says_so_too) {
    const std::string text = short_of_memory().text();
    ASSERT_CONTAINS(text, "~1.00 ms");
    ASSERT_CONTAINS(text, coarse);
}

TEST(a_sum_has_the_largest_error_and_an_old_snapshot_has_one_percent) {
    KnownRun("exampled", 9).call("coarse", millisecond).save("b");
    printed({"merge", "-o", "sum", "b", short_of_memory().save("a")});
    ASSERT_CONTAINS(printed({"report", "sum"}), coarse);
    ASSERT_TEXT(
        rows("percentile_error", {"--filter=ages", SOURCE_ROOT "/tests/samples/version-1.json"}),
        "ages,0.01");
}

TEST(a_histogram_that_lacks_calls_is_not_passed_off_as_good) {
    KnownRun run;
    run.call("x", millisecond, 200).call("x", 50 * millisecond, 20).timer("x").histogram.pop_back();
    printed({"merge", "-o", "merged", run.save("a")});
    for (const char *file : {"a", "merged"})
        ASSERT_CONTAINS(printed({"check", "--fail-if=p99 > 20ms", file}),
                        "may be far off, since calls are missing from the histogram");
}
