// top's figures, from recordings and with no terminal.
#include "live/scene.hpp"
#include "support/files.hpp"
#include "support/runner.hpp"

using namespace test;
using latmet::millisecond;
using latmet::second;

namespace {

// What top prints for the recording, with each run of spaces reduced to one.
std::string replayed(const std::string &recording, Command options = {}) {
    options.insert(options.begin(), {LATMET_TOOL, "top", "-"});
    return output_of({"tr", "-s", " "}, output_of(options, recording));
}

std::string last_frame(const std::string &frames) {
    return frames.substr(frames.rfind("\nd ("));
}

} // namespace

TEST(each_frame_is_the_latest_window) {
    FakeRun run("d", 7);
    std::string recording = run.calls("rpc", 100, 50 * millisecond).after(10);
    recording += run.after(60);
    recording += run.calls("rpc", 100, millisecond).after(2);
    ASSERT_TEXT(replayed(recording),
                "d (pid 7 on n1) at 2027-01-05T10:00:10.000Z, after 10.0 s\n\n"
                "path rate mean p99 max ▾busy open p99 trend\n"
                "rpc 10 50.0 ms 50.0 ms 50.0 ms 0.50 0\n\n"
                "d (pid 7 on n1) in the 60.0 s up to 2027-01-05T10:01:10.000Z\n\n"
                "path rate mean p99 max ▾busy open p99 trend\n"
                "rpc 0 - - - 0.00 0\n\n"
                "d (pid 7 on n1) in the 2.00 s up to 2027-01-05T10:01:12.000Z\n\n"
                "path rate mean p99 max ▾busy open p99 trend\n"
                "rpc 50 1.00 ms 1.00 ms 1.00 ms 0.05 0 ▇\n\n");
}

TEST(the_sparkline_rises_with_p99_and_is_blank_where_idle) {
    FakeRun run("d", 7);
    std::string recording = run.after(1);
    recording += run.calls("rpc", 1, 10 * millisecond).after(1);
    recording += run.calls("rpc", 1, 30 * millisecond).after(1);
    recording += run.after(1);
    recording += run.calls("rpc", 1, 60 * millisecond).after(1);
    ASSERT_CONTAINS(last_frame(replayed(recording)), " ▂▄ ▇\n");
}

TEST(workers_with_windows_of_different_lengths_add_up_to_the_right_rate) {
    FakeRun quick("d", 7);
    FakeRun slow("d", 8);
    std::string recording = quick.after(5) + slow.after(2);
    recording += quick.calls("rpc", 10, 10 * millisecond).after(1);
    recording += slow.calls("rpc", 40, 10 * millisecond).after(4);
    ASSERT_CONTAINS(last_frame(replayed(recording)), "rpc 20 10.0 ms 10.0 ms 10.0 ms 0.20 0");
}

TEST(a_restart_in_a_recording_begins_a_frame_of_its_own) {
    const std::string frames = replayed(FakeRun("d", 7).calls("rpc", 900, millisecond).after(3) +
                                        FakeRun("d", 8, 4).calls("rpc", 5, millisecond).after(1));
    ASSERT_CONTAINS(frames, "rpc 300 1.00 ms");
    ASSERT_CONTAINS(last_frame(frames), "(pid 8 on n1)");
    ASSERT_CONTAINS(last_frame(frames), "rpc 5 1.00 ms");
}

TEST(several_recordings_are_replayed_side_by_side) {
    for (const unsigned pid : {7U, 8U}) {
        FakeRun run("d", pid);
        const std::string first = run.after(1);
        write_file(std::to_string(pid) + ".jsonl",
                   first + run.calls("rpc", pid, millisecond).after(1));
    }
    ASSERT_CONTAINS(replayed(FakeRun("d", 9).after(1), {"7.jsonl", "8.jsonl"}), "rpc 15 1.00 ms");
}

TEST(only_overdue_calls_are_at_the_top_and_their_names_stay_text) {
    FakeRun run("d\x1b[2J", 7);
    run.calls("a\x1b[31m\nb", 1, millisecond);
    run.snapshot.open = {{"loop", "", 8, 99 * second, false},
                         {"lock", "x\x1b]0;y\a", 9, 12 * second, true}};
    const std::string frames = replayed(run.after(100));
    ASSERT_TEXT(lines_of(frames).at(1), R"(STUCK for 12.0 s: lock "x\x1b]0;y\x07" on thread 9)");
    ASSERT_CONTAINS(frames, R"(a\x1b[31m\nb 0.01)");
    ASSERT_LACKS(frames, "\x1b");
    ASSERT_LACKS(frames, "loop");
}

TEST(different_daemons_in_one_recording_stay_apart) {
    FakeRun other("e", 8);
    other.stuck("rpc", 9, 12 * second);
    const std::string frames = replayed(
        FakeRun("d", 7).calls("rpc", 40, 2 * millisecond, 5).calls("rpc/db", 80, 5).after(20) +
        other.calls("rpc", 100, millisecond).after(20));
    ASSERT_CONTAINS(frames, "service state main row rate p99 window processes\n"
                            "e - rpc 5 1.00 ms 20.0 s 1 1 stuck: rpc\n"
                            "d - rpc 2 2.00 ms 20.0 s 1\n");
    ASSERT_CONTAINS(frames, "\nrpc 2 2.00 ms");
    ASSERT_CONTAINS(frames, "\nrpc 5 1.00 ms");
}

TEST(a_daemon_that_has_left_a_recording_says_when) {
    FakeRun run("d", 7);
    std::string recording = FakeRun("e", 8).after(10);
    recording += run.after(10);
    recording += run.after(10);
    ASSERT_LACKS(replayed(recording), "last recorded");
    ASSERT_CONTAINS(replayed(recording + run.after(60)), "last recorded at 2027-01-05T10:00:10");
}

TEST(since_chooses_the_first_frame_of_a_replay) {
    FakeRun run("d", 7);
    std::string recording;
    for (int step = 0; step < 5; step++)
        recording += run.after(10);
    for (const char *since : {"20s", "2027-01-05T10:00:30Z"})
        ASSERT_TEXT(lines_of(replayed(recording, {"--since", since})).at(0),
                    "d (pid 7 on n1) in the 10.0 s up to 2027-01-05T10:00:40.000Z");
}

TEST(failures_and_rough_percentiles_have_columns_only_where_there_are_any) {
    FakeRun run("d", 7);
    ASSERT_LACKS(replayed(run.calls("rpc", 10, millisecond).after(1)), "error");
    run.snapshot.timers[0].failed = {2, 2 * millisecond, {}};
    run.snapshot.timers[0].percentile_error = 0.07;
    const std::string frames = replayed(run.after(1));
    ASSERT_CONTAINS(frames,
                    "path rate errors error_ratio mean p99 max ▾busy open percentile_error");
    ASSERT_CONTAINS(frames, "rpc 5 2 20.0% 1.00 ms ~1.00 ms 1.00 ms 0.01 0 7.0%");
}

TEST(options_choose_the_rows_their_order_and_the_number_of_frames) {
    FakeRun run("d", 7);
    run.calls("a/often", 100, millisecond)
        .calls("a/rare", 1, 5 * millisecond)
        .calls("b", 1, second);
    const std::string first = run.after(1);
    const std::vector<std::string> lines = lines_of(replayed(
        first + run.after(1), {"--flat", "--sort", "p99", "--filter", "a/*", "--frames", "1"}));
    ck_assert_uint_eq(lines.size(), 6);
    ASSERT_CONTAINS(lines[3], "a/rare 1 ");
    ASSERT_CONTAINS(lines[4], "a/often 100 ");
}

TEST(top_refuses_bad_usage_and_names_the_cause) {
    write_file("saved.json", FakeRun("d", 7).after(1));
    write_file("bad.json", "not JSON\n");
    const std::pair<Command, const char *> cases[] = {
        {{"--sort", "p98", "saved.json"}, "p98"},
        {{"--interval", "5", "saved.json"}, "--interval"},
        {{"--interval", "0s", "saved.json"}, "--interval"},
        {{"--frames", "0", "saved.json"}, "--frames"},
        {{"--since", "5", "saved.json"}, "--since"},
        {{"--since", "10:00", "saved.json"}, "is not an ISO 8601 time"},
        {{"--since", "2028-01-01", "saved.json"}, "the recording ends at 2027-01-05"},
        {{"bad.json"}, "bad.json"},
        {{"./absent"}, "./absent: no such file"},
        {{"saved.json", "."}, "not both"}};
    for (auto [command, cause] : cases) {
        command.insert(command.begin(), {LATMET_TOOL, "top"});
        const Outcome outcome = run(command);
        ck_assert_int_eq(outcome.status, 2);
        ASSERT_CONTAINS(outcome.err, cause);
    }
}

TEST(services_come_worst_first_also_when_nothing_is_stuck) {
    FakeRun runs[] = {
        {"a_quick", 1}, {"b_slow", 2}, {"c_failing", 3}, {"d_stuck", 4}, {"e_jam", 5}};
    for (FakeRun &run : runs)
        run.calls("rpc", 100000, &run == &runs[1] ? second : millisecond);
    runs[2].snapshot.timers[0].failed = {1, millisecond, {}};
    runs[3].stuck("rpc", 9, 12 * second);
    runs[4].add_convoy_with_stacks();
    std::string recording;
    for (FakeRun &run : runs)
        recording += run.after(100);
    await_match(
        [&] { return replayed(recording); },
        "\ne_jam [^\n]*\nd_stuck [^\n]*\nc_failing [^\n]* <0.1% [^\n]*\nb_slow [^\n]*\na_quick ");
}
