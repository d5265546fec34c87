// Crashes, deadlocks, stalls and slow calls, as the views find them after they are over.
#include "services/stage.hpp"

#include "stats/arithmetic.hpp"
#include "support/pattern.hpp"
#include "tool/view/survey.hpp"

#include <csignal>
#include <ctime>
#include <filesystem>

using namespace test;

namespace {

// The actor's clock, from a number of seconds after 2023-11-14T22:20:00Z.
std::string from_second(int second) {
    return "at " + std::to_string(1700000400 + second) + ' ';
}

std::string on_that_day(const std::string &time) {
    return "2023-11-14T" + time + 'Z';
}

void expect_match(const std::string &text, const std::string &pattern) {
    ck_assert_msg(!matches_in(text, pattern).empty(), "no %s in\n%.3000s", pattern.c_str(),
                  text.c_str());
}

// The lines between a report's heading and its table.
std::string alarms_of(Arguments arguments) {
    arguments.insert(arguments.begin(), "report");
    arguments.emplace_back("pub");
    const std::string out = printed(arguments);
    const size_t begin = out.find('\n') + 1;
    return out.substr(begin, out.find("\n\n") + 1 - begin);
}

std::string top_with(const std::string &since) {
    return printed({"top", "--frames=1", "--since", since, "pub"});
}

// Applies a jq filter to the data of the exported page.
std::string in_export(const std::string &filter, Arguments arguments = {}) {
    require_program("jq");
    arguments.insert(arguments.begin(), {"export", "--format=html", "pub"});
    const std::string page = printed(arguments);
    const size_t begin = page.find('>', page.find("<script id=\"data\"")) + 1;
    return output_of({"jq", "--compact-output", "--join-output", filter},
                     page.substr(begin, page.find("</script>", begin) - begin));
}

const std::string watching = ticking + "; stuck=30ms; log=none";

void await_deadlocks(size_t count) {
    ck_assert(eventually([&] {
        size_t found = 0;
        for (const std::string &line : lines_of(test::latmet({"report", "pub"}).out))
            found += line.starts_with("DEADLOCK") ? 1 : 0;
        return found == count;
    }));
}

uintmax_t pages_of_history() {
    uintmax_t pages = 0;
    for (const char *ending : {".moment", ".stall", ".crash", "worst"}) {
        for (const std::string &path : service_files(ending))
            pages += (std::filesystem::file_size(path) + 4095) / 4096;
    }
    return pages;
}

} // namespace

TEST(a_deadlock_and_its_crash_outlive_a_quick_or_a_slow_restart) {
    for (const int restart_second : {5, 40}) {
        Process daemon(
            actor(from_second(0) + "labelled early deadlock await never", watching + "; limit=0s"));
        await_deadlocks(1);
        const std::string pid = std::to_string(daemon.pid());
        daemon.stop(SIGKILL);
        const Process next(
            actor(from_second(restart_second) + "calls 1 1 tick live 2 1 touch up await never"));
        await_file("up");
        ck_assert_uint_eq(the_service().epoch, restart_second == 5 ? 1 : 2);
        // The dead run's own files are not needed.
        ck_assert_int_eq(shell("rm pub/actor." + pid + ".*").status, 0);

        std::string story = "CRASHED [^\n]*after pid " + pid;
        story += " last published at 2023-11-14T22:20:0[^\n]*\n +pid " + std::to_string(next.pid());
        story += " started [^\n]* later\nWAS DEADLOCK [^\n]*: 2 threads\n +in pid " + pid;
        story += ", from 2023-11-14T22:20:0[^\n]* until it crashed\n"
                 "( +transfer on thread [^\n]* waits for thread [0-9]+\n){2}";
        expect_match(alarms_of({"--since=5m"}), '^' + story + "The table leaves out [^\n]*\n$");
        expect_match(top_with("5m"), story);
        ASSERT_CONTAINS(top_with("5m"), "leaves out the calls that were open at a crash");
        expect_match(alarms_of({}), '^' + story + "actor crashed at [^\n]* add --since 1h.\n$");
        ASSERT_CONTAINS(printed({"report", "--since=5m", "pub"}), "labelled \"early\" on thread");
        ASSERT_TEXT(alarms_of({"--since=5s"}), "");
        ASSERT_LACKS(top_with("5s"), "DEADLOCK");
        ASSERT_TEXT(in_export("[.alarms.items[].kind], [.view.marks[].kind]"),
                    R"(["crashed","was deadlock"]["deadlock","crashed","started"])");
        ASSERT_CONTAINS(in_export(".view.slow_calls.items[].text"), "early");
        output_of({"rm", "-r", "pub", "up"});
    }
}

TEST(the_live_views_say_that_a_service_crashed_lately) {
    const auto seconds_ago = [](int seconds) {
        return "freeze at " + std::to_string(time(nullptr) - seconds) + ' ';
    };
    act(seconds_ago(600) + "calls 1 1 tick crash");
    const Process next(actor(seconds_ago(580) + "tick live 58 1 touch up await never"));
    await_file("up");
    expect_match(top_with("1m"), "It crashed at [^\n]*choose the window 1h");
    ASSERT_LACKS(top_with("1h"), "choose the window");
    const latmet::tool::Overview overview = latmet::tool::Survey({"pub/"}).read({});
    expect_match(overview.services.at(0).lately, "^crashed 1[0-9.]* min ago$");
    expect_match(overview.all_notices().at(0), " ago. To see that time, open it and choose ");
}

TEST(workers_that_died_behind_one_lock_are_one_incident) {
    for (const std::string job : {"holding", "waiting", "waiting"})
        act("freeze " + from_second(0) + "begin " + job + " live 3 1 crash");
    act("freeze " + from_second(60) + "tick live 2 1");
    const auto for_each_call = [](const std::function<void(latmet::stats::OpenCall &)> &visit) {
        for (const char *ending : {".stall", ".crash"}) {
            for (const std::string &path : service_files(ending))
                change_figures(path, [&](latmet::service::Figures &figures, latmet::Allocator) {
                    visit(latmet::stats::writable(figures.snapshot.open)[0]);
                });
        }
    };
    uint64_t holder = 0;
    for_each_call([&](auto &call) { holder = call.label == "holding" ? call.thread : holder; });
    for_each_call([&](auto &call) { call.holder_pid = call.label == "waiting" ? holder : 0; });
    const std::string alarms = alarms_of({"--since=5m"});
    ck_assert_uint_eq(matches_in(alarms, "WAS STUCK").size(), 1);
    expect_match(alarms, "WAS STUCK for 30.0 s: job \"holding\" [^\n]*\n  in pid " +
                             std::to_string(holder) + ", .* 2 threads of 2 processes behind it");
}

TEST(each_worker_that_deadlocked_and_was_killed_is_shown_with_its_pid) {
    Process first(actor("deadlock await never", watching));
    Process second(actor("deadlock await never", watching));
    await_deadlocks(2);
    const std::string pids[] = {std::to_string(first.pid()), std::to_string(second.pid())};
    const auto was_deadlocked = [](const std::string &pid) {
        return "WAS DEADLOCK [^\n]*\n  in pid " + pid + ", from [^\n]* until it crashed\n";
    };
    first.stop(SIGKILL);
    expect_match(alarms_of({}), "^DEADLOCK [^\n]*\n(  [^\n]*\n)*DEAD since pid " + pids[0] +
                                    " [^\n]*\n" + was_deadlocked(pids[0]));
    ASSERT_LACKS(alarms_of({}), "in pid " + pids[1]);
    second.stop(SIGKILL);
    for (const std::string &view : {alarms_of({}), top_with("1m")}) {
        expect_match(view, was_deadlocked(pids[0]));
        expect_match(view, was_deadlocked(pids[1]));
    }
}

TEST(a_report_by_name_says_what_a_dead_worker_was_doing) {
    // The worker is 2 s ahead and may make the next history point, so the master skips past that.
    const Process master(
        actor("calls 1 1 tick touch up await go skip 20 tick touch done await never"));
    await_file("up");
    act("begin checkout skip 2 tick crash");
    const std::string doing = "^DEAD since pid [^\n]*\n  it was 2.0. s into job \"checkout\" on ";
    expect_match(alarms_of({}), doing);
    write_file("go", "");
    await_file("done");
    ck_assert_uint_eq(service_files(".crash").size(), 1);
    expect_match(alarms_of({}), doing);
}

TEST(a_crash_keeps_the_trace_id_of_a_call_that_was_open) {
    const std::string id(32, 'a');
    act(from_second(0) + "begin checkout skip 2 tick crash");
    // The actor also runs on the library of 0.2.0, which has no function to set one.
    change_figures(
        service_files(".share").at(0), [&](latmet::service::Figures &figures, latmet::Allocator) {
            latmet::stats::writable(figures.snapshot.open)[0].trace_id = {id.data(), id.size()};
        });
    act(from_second(40) + "tick live 2 1");
    ck_assert_uint_eq(service_files(".crash").size(), 1);
    expect_match(alarms_of({"--since=5m"}), "into job \"checkout\"[^\n]*\n +trace_id " + id + "\n");
}

TEST(workers_that_wait_for_work_do_not_hide_what_a_dead_process_was_doing) {
    act("calls 1 1 waiters 10 skip 1 begin checkout skip 2 tick crash");
    expect_match(alarms_of({}),
                 "into wait_for_work[^\n]*\n  it was 2.0. s into job \"checkout\"[^\n]*\n"
                 "  and in 9 more calls");
}

TEST(a_stall_that_ended_ten_minutes_ago_is_found_from_the_plain_report) {
    const Process daemon(
        actor("freeze " + from_second(0) +
              "tick live 3 1 begin nightly live 3 1 end live 60 1 touch up await never"));
    await_file("up");
    ck_assert_uint_eq(service_files(".stall").size(), 1);
    ASSERT_TEXT(alarms_of({}), "actor was stuck at 2023-11-14T22:21:00.000Z, 10.0 min ago. To see "
                               "that time, add --since 1h.\n");
    expect_match(alarms_of({"--since=1h"}),
                 "^WAS STUCK for 30.0 s: job \"nightly\" on [^\n]*\n  in pid [0-9]+, from "
                 "2023-11-14T22:20:30.000Z to 2023-11-14T22:21:00.000Z\n$");
    ASSERT_TEXT(alarms_of({"--since=5m"}), "");
    ASSERT_TEXT(in_export(".view.marks | map([.kind, .end_ms - .begin_ms])"),
                R"([["stuck",30000]])");
}

TEST(a_stall_is_kept_though_another_call_is_stuck_for_good) {
    act("freeze " + from_second(0) + "open live 3 1 begin brief live 2 1 end live 9 1");
    ck_assert_uint_eq(service_files(".stall").size(), 2);
    ASSERT_TEXT(in_export(".view.marks | map((.end_ms - .begin_ms) / 1000)"), "[140,20]");
}

TEST(alarms_are_as_of_the_end_of_the_window) {
    const Process daemon(actor("freeze " + from_second(0) +
                               "tick live 6 1 begin first live 6 1 end live 6 1 "
                               "begin second live 6 1 touch up await never"));
    await_file("up");
    const auto until = [](const char *time) { return alarms_of({"--until", on_that_day(time)}); };
    ASSERT_TEXT(until("22:20:50"), "");
    expect_match(until("22:21:35"),
                 "^STUCK for 35.0 s: job \"first\" on [^\n]*\n"
                 "The alarms of actor are those of 2023-11-14T22:21:35.000Z.\n$");
    expect_match(until("22:22:30"), "^WAS STUCK for 60.0 s: job \"first\" on [^\n]*\n[^\n]*\n$");
    expect_match(until("22:30:00"), "^STUCK for 60.0 s: job \"second\" [^\n]*\nWAS STUCK ");
    ASSERT_CONTAINS(printed({"report", "--until", on_that_day("22:21:35"),
                             "pub/" + std::to_string(daemon.pid())}),
                    "\nSTUCK for 35.0 s: job \"first\"");
    // A run of 0.2.0 leaves only history points.
    output_of({"find", "pub", "-name", "*.stall", "-delete"});
    expect_match(until("22:21:35"), "^STUCK for 30.0 s: job \"first\" on [^\n]*\n$");
}

TEST(a_stall_goes_on_between_two_of_its_files_and_has_only_the_calls_that_were_stuck) {
    // The call "brief" is stuck from 22:20:50, and ends after the tick of 22:21:10.
    const Process daemon(actor("freeze " + from_second(0) +
                                   "tick waiters 1 live 3 1 begin brief live 4 1 end live 3 1 "
                                   "touch up await never",
                               "log=none; period=10s; job:stuck=20s"));
    await_file("up");
    ck_assert_uint_eq(service_files(".stall").size(), 2);
    const auto until = [](const char *time) { return alarms_of({"--until", on_that_day(time)}); };
    for (const char *time : {"22:21:10", "22:21:15", "22:21:20"})
        expect_match(until(time), "^STUCK for [^\n]*: wait_for_work on ");
    ASSERT_LACKS(until("22:20:45"), "brief");
    expect_match(until("22:20:55"), "\nSTUCK for 25.0 s: job \"brief\"");
}

TEST(a_dead_service_was_not_dead_before_its_crash) {
    act("freeze " + from_second(0) + "tick live 6 1 crash");
    ASSERT_CONTAINS(alarms_of({"--until=0s"}), "DEAD since it last published");
    ASSERT_TEXT(alarms_of({"--until=20s"}), "");
}

TEST(a_service_that_is_killed_while_it_publishes_has_one_alarm_for_its_death) {
    Process daemon(actor("calls 1 1 tick skip 3 calls 1 1 tick touch up await go skip 2 calls 1 1 "
                         "tick touch done await never"));
    await_file("up");
    ck_assert_int_eq(shell("cp pub/*.json earlier && touch go").status, 0);
    await_file("done");
    daemon.stop(SIGKILL);
    // The shard is written before the snapshot.
    ck_assert_int_eq(shell("cp earlier pub/*.json").status, 0);
    expect_match(alarms_of({}), "^DEAD since it last published[^\n]*\n$");
}

TEST(the_minutes_before_a_crash_keep_their_points_for_hours) {
    act("freeze " + from_second(0) + "tick skip 7200 live 30 1000 begin hung live 3 1 crash");
    act("freeze " + from_second(7560) + "tick live 500 1000");
    const std::string steps_before_the_crash =
        ".view | (.marks[] | select(.kind == \"crashed\").end_ms) as $crash | .intervals | "
        "map(select(.[1] <= $crash and .[1] > $crash - 240000) | .[1] - .[0]) | [length, unique]";
    ASSERT_TEXT(in_export(steps_before_the_crash), "[24,[10000]]");
    ASSERT_TEXT(in_export("[.view.marks[].kind]"), R"(["stuck","crashed","started"])");
    expect_match(alarms_of({}),
                 "^EXITED [^\n]*\nactor crashed at [^ ]*Z. To [^\n]* add --since 24h.\n$");
}

TEST(a_window_has_its_worst_slow_call_after_the_snapshots_have_lost_it) {
    // Worse calls and later calls fill the snapshot's list.
    act("freeze " + from_second(0) + "tick calls 200 9000000 live 12 12000 " +
            "skip 4 calls 1 3000000 skip 1 calls 40 12000 live 60 12000",
        "log=none; limit=10ms");
    ASSERT_LACKS(printed({"merge", "pub"}), R"("ns":3000000000)");
    const std::string report = printed({"report", "--since=11m", "pub"});
    expect_match(report, "Earlier slow calls, longest first:\n +3.00 s  2023-11-14T22:22:01");
    ASSERT_LACKS(report, "9.00 s  2023");
    ASSERT_LACKS(printed({"report", "--since=5m", "pub"}), "3.00 s  2023");
    ASSERT_TEXT(in_export("[.view.slow_calls.items[].ns] | max", {"--since=11m"}), "3000000000");
}

TEST(a_flood_of_stalls_stays_within_the_cap_and_leaves_an_earlier_crash) {
    const std::string settings = "log=none; limit=1s; history=256KiB";
    act("freeze " + from_second(0) + "begin fatal live 2 1 crash", settings);
    act("freeze " + from_second(25) + "stalls 100", settings);
    ck_assert_uint_le(pages_of_history(), 64);
    ck_assert_uint_ge(service_files(".stall").size(), 14);
    expect_match(alarms_of({"--since=24h"}), "\nCRASHED .*WAS STUCK [^\n]*job \"fatal\"");
    act("freeze " + from_second(2000) + "stalls 150", "log=none");
    ck_assert_uint_eq(service_files(".stall").size() + service_files(".crash").size(), 128);
}

TEST(a_crash_that_ended_a_stall_outlasts_a_day_of_milder_stalls) {
    const std::string settings = "log=none; history=256KiB";
    act("freeze " + from_second(0) + "stalls 1 skip 100 begin fatal live 2 1 crash", settings);
    std::string day = "freeze " + from_second(200);
    for (int hour = 0; hour < 22; hour++)
        day += "stalls 1 skip 3600 ";
    act(day, settings);
    ck_assert_uint_lt(service_files(".stall").size(), 22);
    expect_match(alarms_of({"--since=24h"}), "\nCRASHED .*WAS STUCK [^\n]*job \"fatal\"");
}

TEST(incidents_end_with_the_day_or_with_the_history) {
    const std::string settings = "log=none; limit=1s";
    for (const std::string &next : {from_second(90000), from_second(60) + "set history=off "}) {
        act("freeze " + from_second(0) + "stalls 2 crash", settings);
        act("freeze " + from_second(40) + "calls 1 1 tick", settings);
        ck_assert(!service_files(".stall").empty() && !service_files(".crash").empty());
        act("freeze " + next + "live 2 1", settings);
        ck_assert(service_files(".stall").empty() && service_files(".crash").empty());
        ck_assert_uint_eq(service_files("worst").size(), next == from_second(90000) ? 1 : 0);
        output_of({"rm", "-r", "pub"});
    }
    act("stalls 2", settings + "; history=off");
    ck_assert_uint_eq(pages_of_history(), 0);
}

TEST(a_damaged_file_of_incidents_is_told_of_and_then_replaced) {
    act("freeze " + from_second(0) + "stalls 2 live 1 1", "log=none; limit=1s");
    write_file(service_files(".stall").at(0), "rubbish");
    write_file(service_files("worst").at(0), "rubbish");
    const Outcome report = test::latmet({"report", "--since=1h", "pub"});
    ASSERT_CONTAINS(report.err, ".1.stall: it is damaged");
    ASSERT_CONTAINS(report.err, "worst: it is damaged");
    ASSERT_CONTAINS(report.out, "WAS STUCK");
    act("freeze " + from_second(100) + "stalls 1 live 1 1", "log=none; limit=1s");
    ASSERT_CONTAINS(alarms_of({"--since=1h"}), "WAS STUCK");
}

TEST(a_step_of_the_clock_moves_an_incident_with_its_window) {
    act("freeze " + from_second(0) + "tick live 2 1 stalls 1 live 3 1 step 200000 live 3 1");
    ASSERT_CONTAINS(alarms_of({"--since=2m"}), "from 2023-11-17T05:53:40.000Z to ");
    ASSERT_LACKS(alarms_of({"--since=30s"}), "STUCK");
}
