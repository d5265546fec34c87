// The command opens publish directories that releases and other architectures wrote, and finds
// every figure in them. Each sample's README.md says how its directory was made.
#include "support/files.hpp"
#include "support/process.hpp"
#include "support/runner.hpp"

namespace {

const std::string sample = SOURCE_ROOT "/tests/samples/publish-0.2.0";

// Prints a line for each value of the stored snapshot that the input lacks or has changed. The
// input may have new keys, but no list may change its length.
constexpr const char *differences = R"jq(
    def comparable: if type == "array" then {length: length} else . end;
    . as $now | $stored[0] | paths(type != "object") as $path
    | (getpath($path) | comparable) as $was | ($now | getpath($path) | comparable) as $is
    | select($was != $is) | "\($path | map(tostring) | join(".")) was \($was), and is \($is)")jq";

// Git keeps neither owners nor times, so a reader must not depend on them. The copy has this
// user's ownership and a fixed mode, whatever the checkout's umask was.
void copy_sample(const std::string &from = sample) {
    test::output_of({"cp", "-r", from + "/published", "published"});
    test::output_of({"chmod", "-R", "u+w,go-w", "published"});
}

// Fails the test if the command fails or warns.
std::string printed(test::Command command, const test::Command &more) {
    command.insert(command.begin(), BUILD_ROOT "/src/tool/latmet");
    command.insert(command.end(), more.begin(), more.end());
    const test::Outcome outcome = test::run(command);
    ASSERT_TEXT(outcome.err, "");
    ck_assert_int_eq(outcome.status, 0);
    return outcome.out;
}

// `queries` is the count, total and errors that follow from the calls in shop.c. `stored` names
// the snapshot that the command of 0.2.0 made from the same arguments.
void expect_figures(const test::Command &arguments, const std::string &queries,
                    const std::string &stored) {
    test::require_program("jq");
    ASSERT_TEXT(
        printed({"report", "--format=csv", "--columns=count,total,errors", "--filter=query"},
                arguments),
        "path,count,total,errors\nquery," + queries + '\n');
    ASSERT_TEXT(test::output_of({"jq", "-r", "--slurpfile", "stored",
                                 sample + "/expected/" + stored + ".json", differences},
                                printed({"merge"}, arguments)),
                "");
}

std::string at(const std::string &time) {
    return "2026-12-27T06:" + time + 'Z';
}

} // namespace

TEST(the_totals_of_0_2_0_are_its_checkpoint_and_every_shard) {
    copy_sample();
    // 10 queries of N ms from each worker N up to 15, and one failed query of 50 ms from each.
    expect_figures({"published/shop"}, "165,1950000000,15", "total");
}

TEST(a_run_of_0_2_0_that_crashed_is_dead_and_shows_what_it_was_doing) {
    copy_sample();
    expect_figures({"published/12737"}, "11,200000000,1", "crashed-run");
    const std::string list = printed({"list", "--format=csv"}, {"published"});
    ASSERT_CONTAINS(list, "\nshop,12737,");
    ck_assert(list.ends_with(",dead\n") && test::lines_of(list).size() == 2);
    const std::string report = printed({"report"}, {"published/shop"});
    ASSERT_CONTAINS(report, "DEAD since it last published at " + at("48:32.736"));
    ASSERT_CONTAINS(report, "WAS STUCK for 1.40 s: restock \"aisle 7\" on thread 12737 (shop)");
    ASSERT_CONTAINS(report, "1 thread behind it in order/stock");
}

TEST(the_history_points_of_0_2_0_divide_its_calls) {
    copy_sample();
    // Workers 1 to 9, 10 to 12, and 13 to 15.
    expect_figures({"--since", at("48:10"), "--until", at("48:12"), "published"}, "99,900000000,9",
                   "until-a-point");
    expect_figures({"--since", at("48:12"), "--until", at("48:22"), "published"}, "33,480000000,3",
                   "between-points");
    expect_figures({"--since", at("48:31.100"), "published"}, "33,570000000,3", "since-last-point");
}

TEST(a_window_reaches_an_earlier_epoch_of_0_2_0) {
    copy_sample();
    expect_figures({"--since", at("40:00"), "--until", at("48:09"), "published"}, "11,1050000000,1",
                   "first-epoch");
    expect_figures({"--since", at("40:00"), "published"}, "176,3000000000,16", "both-epochs");
}

TEST(the_files_of_a_big_endian_and_a_32_bit_machine_open_here) {
    copy_sample(SOURCE_ROOT "/tests/samples/publish-mixed");
    const test::Command report = {"report", "--format=csv", "--columns=count,total,errors"};
    const std::string heading = "path,count,total,errors\n";
    ASSERT_TEXT(printed(report, {"published/29022"}), heading + "query,2,5001000000,1\n");
    ASSERT_TEXT(printed(report, {"published/mixed"}), heading + "query,4,10002000000,2\n");
    ASSERT_TEXT(printed(report, {"--since", "2026-12-31T02:44:00Z", "published/mixed"}),
                heading + "query,8,20004000000,4\n");
    // Only the note in its lock says that the last run did not crash.
    const std::string list = printed({"list", "--format=csv"}, {"published"});
    ck_assert(list.ends_with(",exited\n") && test::lines_of(list).size() == 2);
}

TEST(the_incidents_of_0_3_0_are_read_from_their_files) {
    copy_sample(SOURCE_ROOT "/tests/samples/publish-0.3.0");
    // The dead run's own snapshot could also tell of the crash.
    test::output_of({"sh", "-c", "rm published/bank.29163.*"});
    const std::string report = printed({"report", "--since=1h"}, {"published/bank"});
    ASSERT_CONTAINS(report, R"(
CRASHED after pid 29163 last published at 2026-12-31T03:24:54.556Z
  pid 1639 started 15.0 s later
WAS DEADLOCK for 2.98 s: 2 threads
  in pid 29163, from 2026-12-31T03:24:51.574Z until it crashed
  transfer on thread 31845 (bank) waits for thread 31844
  transfer on thread 31844 (bank) waits for thread 31845
WAS STUCK for 1.99 s: audit "ledger 4" on thread 29163 (bank)
  in pid 29163, from 2026-12-31T03:24:41.571Z to 2026-12-31T03:24:43.556Z
  sleeping in clock_nanosleep (hrtimer_nanosleep)
The table leaves out the calls that were open at a crash, even from busy.

)");
    ASSERT_CONTAINS(report, "2.00 s  2026-12-31T03:24:41.570Z  audit \"ledger 4\"");
}
