// Several sources at once: merge, --across and --by-source.
#include "tool/fixture.hpp"

#include <cmath>

using namespace test;

namespace {

// Adds four sources to the arguments. They spend 10, 20, 0 and 50 ms in "db", in 1, 4, 0 and 5
// calls.
Arguments four_sources(Arguments arguments) {
    arguments.push_back(KnownRun("w", 1).call("db", 10 * millisecond).save("1.json"));
    arguments.push_back(KnownRun("w", 2).call("db", 5 * millisecond, 4).save("2.json"));
    arguments.push_back(KnownRun("w", 3).call("other", 1).save("3.json"));
    arguments.push_back(KnownRun("count", 4).call("db", 10 * millisecond, 5).save("4.json"));
    return arguments;
}

double across(const std::string &column, const std::string &absent) {
    return cell("db", column, four_sources({"--across", "total", "--absent", absent}));
}

} // namespace

TEST(merging_recomputes_from_the_merged_data) {
    ASSERT_TEXT(rows("count,total,mean,min,max", four_sources({"--filter", "db"})),
                "db,10,80000000,8000000,5000000,10000000");
    ASSERT_NEAR(cell("db", "stddev", four_sources({})) / 1e6, std::sqrt(6));
    ck_assert_double_eq_tol(cell("db", "p50", four_sources({})), 1e7, 1e5);
    const std::string a = KnownRun("a").call("x", 3 * second).save("a");
    ASSERT_NEAR(cell("x", "slow_ratio", {a, KnownRun("b").call("x", second, 9).save("b")}), 0.25);
}

TEST(merging_keeps_the_deviation_of_close_values) {
    const std::string a = KnownRun("a").call("x", 1000000001).call("x", 1000000002).save("a");
    const std::string b = KnownRun("b").call("x", 1000000003).save("b");
    ASSERT_NEAR(cell("x", "stddev", {a, b}), 0.816497);
}

TEST(statistics_across_sources_skip_those_without_the_row) {
    ASSERT_NEAR(across("sources", "skip"), 3);
    ASSERT_NEAR(across("total_sum", "skip") / 1e6, 80);
    ASSERT_NEAR(across("total_mean", "skip") / 1e6, 26.666667);
    ASSERT_NEAR(across("total_stddev", "skip") / 1e6, 16.996732);
    ASSERT_NEAR(across("total_cv", "skip"), 0.637377);
    ASSERT_NEAR(across("total_min", "skip") / 1e6, 10);
    ASSERT_NEAR(across("total_max", "skip") / 1e6, 50);
}

TEST(absent_zero_counts_the_other_sources_as_zero) {
    ASSERT_NEAR(across("sources", "zero"), 3);
    ASSERT_NEAR(across("total_mean", "zero") / 1e6, 20);
    ASSERT_NEAR(across("total_stddev", "zero") / 1e6, 18.708287);
    ASSERT_NEAR(across("total_cv", "zero"), 0.935414);
    ASSERT_NEAR(across("total_min", "zero"), 0);
}

TEST(formulas_and_statistics_across_sources_build_on_each_other) {
    ASSERT_NEAR(cell("db", "lead",
                     four_sources({"--derive", "twice=2*count", "--across", "twice", "--derive",
                                   "lead=twice_max-twice_min"})),
                8);
}

TEST(each_source_gets_a_column_with_a_name_of_its_own) {
    ASSERT_TEXT(printed(four_sources({"report", "--format=csv", "--columns=count", "--by-source"})),
                "path,count,w,w.1,w.2,count.1\n"
                "db,10,10000000,20000000,,50000000\n"
                "other,1,,,1,\n");
    ASSERT_TEXT(rows("path", four_sources({"--by-source", "--across=count", "--absent=zero"})),
                "db,1,4,0,5 other,0,0,1,0");
    ASSERT_CONTAINS(printed(four_sources({"report", "--by-source"})), "w.1  w (pid 2 on n1)\n");
}

TEST(a_merged_file_merges_again_to_the_same_result) {
    const std::string whole = printed(four_sources({"merge"}));
    ASSERT_CONTAINS(whole, "\"sources\":4,");
    ASSERT_TEXT(printed({"merge", "-"}, whole), whole);
    printed({"merge", "-o", "left.json", "1.json", "2.json"});
    printed({"merge", "-o", "right.json.gz", "3.json", "4.json"});
    ASSERT_TEXT(printed({"report", "left.json", "right.json.gz"}), printed({"report", "-"}, whole));
    ASSERT_CONTAINS(printed({"report", "left.json", "right.json.gz"}), "(4 sources on n1)");
}

TEST(merged_files_in_one_stream_are_all_added) {
    four_sources({});
    write_file("both",
               printed({"merge", "1.json", "2.json"}) + printed({"merge", "3.json", "4.json"}));
    ASSERT_TEXT(rows("count", {"both"}), "db,10 other,1");
    ASSERT_CONTAINS(test::latmet({"report", "--across", "total", "both"}).err,
                    "a merged snapshot of 2 sources counts as one");
}

TEST(a_run_in_two_targets_counts_once) {
    KnownRun run;
    const std::string earlier = run.call("x", 1, 3).at(1).save("earlier");
    const std::string later = run.call("x", 1, 2).at(2).save("later");
    const Outcome outcome =
        test::latmet({"report", "--format=csv", "--columns=count", later, earlier});
    ASSERT_TEXT(outcome.out, "path,count\nx,5\n");
    ASSERT_CONTAINS(outcome.err, "later and earlier hold the same run");
}

TEST(merging_adds_counters_and_keeps_the_calls_of_note) {
    KnownRun a("a");
    KnownRun b("b");
    a.call("x", 5).count("hits", 2).timer("x").slowest = {{"five", 5}};
    b.call("x", 9).count("hits", 3).timer("x").slowest = {{"nine", 9}};
    a.snapshot.open = {{"x", "young", 1, 1, false}};
    b.snapshot.open = {{"x", "old", 1, 2, false}};
    const std::string report =
        printed({"report", "-"}, printed({"merge", a.save("a"), b.save("b")}));
    ASSERT_CONTAINS(report, "9 ns  nine\n      5 ns  five\n");
    ASSERT_CONTAINS(report, "\"old\" on thread 1\n      1 ns  x \"young\"");
    ASSERT_CONTAINS(report, " 5  hits\n");
}
