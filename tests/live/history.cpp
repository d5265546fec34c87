// The figures behind the page's plots over time.
#include "live/scene.hpp"
#include "os/time.hpp"
#include "support/runner.hpp"

#include <csignal>
#include <unistd.h>

using namespace test;
using latmet::millisecond;

namespace {

// Applies a jq filter to the history in the page of a recording.
std::string history_of(const std::string &recording, const std::string &filter,
                       Command options = {}) {
    require_program("jq");
    options.insert(options.begin(), {LATMET_TOOL, "export", "--format", "html", "-"});
    const std::string page = output_of(options, recording);
    const size_t begin = page.find('>', page.find("<script id=\"data\"")) + 1;
    return output_of({"jq", "--compact-output", "--join-output", ".view | " + filter},
                     page.substr(begin, page.find("</script>", begin) - begin));
}

// Each interval's seconds after 10:00, and its self time in ms.
constexpr const char *self_times = "[.intervals, .self_times[0].ns] | transpose | map([.[0][] / "
                                   "1000 % 3600, .[1] / 1e6 + 0.5 | floor])";

} // namespace

TEST(each_window_of_a_recording_is_an_interval_with_its_own_percentiles) {
    FakeRun run("d", 7);
    std::string recording = run.calls("rpc", 1000, 9 * millisecond).after(10);
    recording += run.calls("rpc", 98, millisecond).calls("rpc", 2, 50 * millisecond).after(1);
    recording += run.after(1);
    recording += run.calls("rpc", 10, 2 * millisecond, millisecond).after(1);
    ASSERT_TEXT(history_of(recording, self_times), "[[10,11,198],[11,12,0],[12,13,10]]");
    ASSERT_TEXT(history_of(recording, ".details[0].samples | map(.[2:] | map(. / 1e6 | round))"),
                "[[1,1,50],[2,2,2]]");
    ASSERT_TEXT(history_of(recording, self_times, {"--since", "1s"}), "[[12,13,10]]");
}

TEST(a_restart_leaves_a_gap_and_loses_no_call) {
    FakeRun before("d", 7);
    std::string recording = before.after(1);
    recording += before.calls("rpc", 3, millisecond).after(1);
    recording += FakeRun("d", 8, 5).calls("rpc", 4, millisecond).after(1);
    ASSERT_TEXT(history_of(recording, self_times), "[[1,2,3],[5,6,4]]");
}

TEST(a_long_recording_of_two_workers_has_few_intervals_and_all_their_time) {
    FakeRun workers[] = {{"d", 7}, {"d", 8}};
    workers[1].snapshot.time_ms += 300;
    std::string recording;
    for (int step = 0; step <= 2000; step++) {
        for (FakeRun &worker : workers)
            recording += worker.calls("rpc", 1, millisecond).after(1);
    }
    ASSERT_TEXT(history_of(recording, ".self_times[0].ns | [length, add / 1e6]"), "[250,4000]");
    ASSERT_TEXT(history_of(recording, "[.intervals, .self_times[0].ns] | transpose[1:-1] | "
                                      "map(.[1] / (.[0][1] - .[0][0])) | unique"),
                "[2000]");
}

TEST(the_minutes_before_a_crash_and_before_the_end_of_a_long_recording_keep_steps_of_10_s) {
    std::string recording;
    for (FakeRun run : {FakeRun("d", 7), FakeRun("d", 8, 10805)}) {
        for (int step = 0; step < 1080; step++)
            recording += run.calls("rpc", 1, millisecond).after(10);
    }
    // Each run's last five minutes, by the seconds after 10:00 at which they end.
    const std::string fine_steps =
        "(.intervals[0][0] - 10000) as $start | [.intervals[] | select(.[1] - .[0] == 10000) | "
        "(.[1] - $start) / 1000] as $ends | [10800, 21605 | . as $last | "
        "[$ends[] | select(. <= $last and . > $last - 300)] | length]";
    ASSERT_TEXT(history_of(recording, fine_steps), "[30,30]");
    ASSERT_TEXT(history_of(recording, ".self_times[0].ns | [length <= 320, add / 1e6]"),
                "[true,2159]");
}

TEST(a_page_can_ask_for_the_reading_that_it_has_however_old_that_is) {
    require_program("jq");
    const Daemon daemon("d", {"rpc", "2000", "7"});
    const Server server;
    const auto ask = [&](const std::string &query, const std::string &filter) {
        return output_of({"jq", "--join-output", filter},
                         fetch(server.url + "/data?service=d" + query));
    };
    const std::string time = ask("", ".time_ms");
    usleep(1200000); // past the time for which a second viewer would get that reading
    ASSERT_TEXT(ask("&whole=true&reading=" + time, ".time_ms, .view.rows[0].path"), time + "rpc");
    ck_assert(eventually([&] { return ask("", ".time_ms") != time; }));
}

TEST(views_that_start_after_an_incident_have_it_at_its_time) {
    require_program("jq");
    const ConvoyDaemon daemon("d");
    const auto top = [](const char *since) {
        return output_of({LATMET_TOOL, "top", "--frames=1", "--since", since, publish_directory()});
    };
    kill(daemon.pid(), SIGUSR1);
    await_match([&] { return top("1m"); }, "STUCK");
    const auto before_ms = latmet::os::wall_ns() / millisecond;
    kill(daemon.pid(), SIGUSR2);
    await_match([&] { return top("1m"); }, "\nholder +[0-9.]*[1-9]");
    const auto after_ms = latmet::os::wall_ns() / millisecond;
    // After the service's next history point, those calls are outside the shortest window.
    const Server watching;
    // Leave out the first interval's start. It is worked out from two clocks, so it varies between
    // readings.
    const auto plotted_by = [](const Server &server) {
        return output_of(
            {"jq", "--compact-output", ".view | [.intervals[0][1], .details[0].samples[0]]"},
            fetch(server.url + "/data?service=d&row=rpc"));
    };
    await_match([&] { return plotted_by(watching) + top("1ms"); }, "\nholder +0 +- ");
    await_match([&] { return top("1m"); }, "\nholder +[0-9.]*[1-9][^\n]*▇");

    const Server server;
    ck_assert(eventually([&] { return plotted_by(watching) == plotted_by(server); }));
    const std::string holder_at_its_time =
        ".view | .details[0].samples as [[$i, $count]] | [$count, $i + 1 < (.intervals | length), "
        ".intervals[$i][0] <= " +
        std::to_string(after_ms) + ", .intervals[$i][1] >= " + std::to_string(before_ms) + "]";
    ASSERT_TEXT(output_of({"jq", "--compact-output", holder_at_its_time},
                          fetch(server.url + "/data?service=d&row=holder")),
                "[1,true,true,true]\n");
    ASSERT_CONTAINS(fetch(server.url + "/data?service=d&window=1ms"),
                    "percentiles and max within 7%");
    ASSERT_LACKS(output_of({LATMET_TOOL, "export", "--format=html", publish_directory()}),
                 R"("intervals":[])");
}

TEST(single_snapshots_have_no_history) {
    ASSERT_TEXT(history_of(FakeRun("d", 7).calls("rpc", 1, 5).after(1) +
                               FakeRun("d", 8, 5).calls("rpc", 1, 5).after(1),
                           ".intervals"),
                "[]");
}
