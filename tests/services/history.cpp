// Windows from history, with nothing but the daemon running.
#include "services/stage.hpp"

#include "tool/input/history.hpp"

#include <filesystem>

using namespace test;
using latmet::tool::Snapshot;

namespace {

// 2023-11-14T22:20:00Z
const std::string start = "at 1700000400 ";

std::string at(const std::string &time) {
    return "2023-11-14T" + time + 'Z';
}

uintmax_t bytes_of(const std::string &ending) {
    uintmax_t bytes = 0;
    for (const std::string &path : service_files(ending))
        bytes += std::filesystem::file_size(path);
    return bytes;
}

} // namespace

TEST(windows_are_exact_for_a_daemon_that_lives_crashed_or_exited) {
    for (const char *end : {"touch up await never", "touch up crash", "touch up"}) {
        Process daemon(actor(start + "tick live 6 1000 live 6 50000 " + end));
        await_file("up");
        const bool has_ended = std::string(end).find("await") == std::string::npos;
        if (has_ended)
            daemon.wait();
        ASSERT_TEXT(rows("count,total", {"--since", at("22:21:01"), "pub"}), "call,60,3000000000");
        ASSERT_TEXT(rows("count,total", {"--until", at("22:21:01"), "pub"}), "call,60,60000000");
        const Arguments middle{"--since", at("22:20:41"), "--until", at("22:21:11"), "pub/actor"};
        ASSERT_TEXT(rows("count,total", middle), "call,30,520000000");
        ck_assert_double_eq_tol(cell("call", "rate", middle), 1, 0.02);
        ck_assert_double_eq_tol(cell("call", "p50", middle), 1e6, 0.07e6);
        ck_assert_double_eq_tol(cell("call", "p99", middle), 50e6, 3.5e6);
        ASSERT_NEAR(cell("call", "percentile_error", middle), 0.07);
        ASSERT_NEAR(cell("call", "count", {"--since=25s", "pub"}), 30);
        ASSERT_CONTAINS(printed({"report", "--since=25s", "pub"}), " s up to 2023-11-14T22:22:0");
        const Outcome check = test::latmet({"check", "--fail-if=count>99", "--since=25s", "pub"});
        ck_assert_int_eq(check.status, 0);
        ASSERT_CONTAINS(check.out, " s up to 2023-11-14T22:22:0");
        if (has_ended)
            ASSERT_CONTAINS(check.err, "actor is not running");
        else
            ASSERT_TEXT(check.err, "");
        output_of({"rm", "-r", "pub", "up"});
    }
}

TEST(a_window_with_both_ends_runs_between_the_nearest_points) {
    // Points are a minute apart here.
    act("freeze " + start + "tick live 120 1000");
    const auto window = [](const char *since, const char *until) {
        return lines_of(printed({"report", "--since", at(since), "--until", at(until), "pub"}))
            .at(0);
    };
    ASSERT_CONTAINS(window("22:21:51", "22:22:52"), "in the 60.0 s up to " + at("22:23:00.000"));
    ASSERT_CONTAINS(window("22:22:09", "22:23:10"), "in the 60.0 s up to " + at("22:23:00.000"));
    // Both ends are nearest to 22:22:00.
    ASSERT_CONTAINS(window("22:21:58", "22:22:20"), "in the 60.0 s up to " + at("22:23:00.000"));
    ASSERT_CONTAINS(window("22:21:40", "22:22:02"), "in the 60.0 s up to " + at("22:22:00.000"));
}

TEST(a_pid_has_the_history_of_a_service_that_has_had_no_other_run) {
    const Process daemon(actor(start + "tick live 6 1000 touch up await never"));
    await_file("up");
    ASSERT_NEAR(cell("call", "count", {"--since=25s", "pub/" + std::to_string(daemon.pid())}), 30);
}

TEST(diff_at_a_time_compares_what_came_before_and_after) {
    act(start + "tick live 6 1000 live 6 2000");
    // The interval round that time has calls of both kinds.
    for (const std::string &when : {at("22:21:05"), std::string("55s")}) {
        ASSERT_TEXT(printed({"diff", "--at", when, "--format=csv",
                             "--columns=old_count,new_count,mean_change", "pub/actor"}),
                    "path,old_count,new_count,mean_change\ncall,60,50,1\n");
    }
    const std::string text = printed({"diff", "--at=55s", "pub/actor"});
    ASSERT_CONTAINS(text, " up to 2023-11-14T22:21:0");
    ASSERT_CONTAINS(text, " up to 2023-11-14T22:22:0");
    ASSERT_CONTAINS(refusal({"diff", "--at=1h", "pub/actor"}), "before 1h: no snapshot is inside");
    ASSERT_CONTAINS(refusal({"diff", "--at=1m", "pub", "pub"}), "--at takes one target");
}

TEST(diff_at_a_restart_compares_the_two_lives) {
    act(start + "tick live 3 1000");
    act("at 1700000500 tick live 3 3000");
    ASSERT_TEXT(printed({"diff", "--at", at("22:21:00"), "--format=csv",
                         "--columns=old_count,new_count,mean_change", "pub"}),
                "path,old_count,new_count,mean_change\ncall,30,30,2\n");
}

TEST(history_thins_with_age_and_ends_after_a_day) {
    act("freeze " + start + "tick live 9000 1000", "log=none");
    std::vector<uint64_t> seconds;
    uint64_t calls = 0;
    latmet::tool::for_each_interval(the_service(), {}, [&](const Snapshot &window) {
        seconds.push_back((window.window_ns + latmet::second / 2) / latmet::second);
        calls += window.timers.empty() ? 0 : window.timers[0].totals.count;
    });
    ck_assert_uint_eq(calls, 90000);
    ck_assert_uint_le(seconds.size(), 32 + 57 + 140);
    uint64_t age = 0;
    for (size_t i = seconds.size(); i-- > 1; age += seconds[i])
        ck_assert_uint_le(seconds[i], age < 290 ? 11 : age < 3540 ? 61 : 601);
    ck_assert_uint_ge(age, 86400 - 600);
    ck_assert_uint_le(age, 86400 + 1200);
}

TEST(history_stays_within_its_cap_and_keeps_its_reach) {
    act(start + "rows 20 tick live 400 1000", "history=200KiB");
    ck_assert_uint_le(bytes_of(".moment"), uintmax_t{200} * 1024);
    ck_assert_uint_ge(service_files(".moment").size(), 15);
    const double calls = cell("call", "count", {"--since=30min", "pub"});
    ck_assert(calls >= 1800 && calls <= 2800);
}

TEST(with_history_off_there_is_none_and_a_window_says_so) {
    act(start + "tick live 3 1000 set history=off live 3 1000");
    ck_assert(service_files(".moment").empty());
    ASSERT_CONTAINS(test::latmet({"report", "--since=10s", "pub"}).err, "keeps no history");
}

TEST(a_point_of_many_large_workers_is_made_in_steps_and_is_exact) {
    const Process workers(
        actor(start + "workers 30 30 calls 1 1 rows 50 tick await end", "history=off"));
    ck_assert(eventually([] { return total_calls() == 30; }));
    act("at 1700000420 calls 100 1");
    ck_assert_uint_eq(service_files(".draft").size(), 1);
    act("at 1700000421 workers 3 1 calls 100 1");
    ck_assert(service_files(".draft").empty());
    act("at 1700000429 calls 1000 1");
    const Arguments before{"--until", at("22:20:25"), "pub"};
    ASSERT_NEAR(cell("row7", "count", before), cell("row7", "count", {"pub"}));
    ck_assert(cell("call", "count", before) >= 30 && cell("call", "count", before) <= 330);
    write_file("end", "");
    ck_assert(eventually([] { return states() == "exited"; }));
}

TEST(calls_before_a_quiet_spell_are_not_in_a_later_window) {
    Process master(actor(start + "gate go 7200 workers 3 1 calls 10 1"));
    ck_assert(eventually([] { return total_calls() == 10; }));
    write_file("go", "");
    master.wait();
    ASSERT_TEXT(rows("count", {"--since=1min", "pub"}), "call,20");
    ck_assert_double_eq_tol(cell("call", "rate", {"--since=1min", "pub"}), 20.0 / 60, 0.01);
}

TEST(a_window_over_many_starts_says_what_it_leaves_out) {
    const auto run = [](int number, const std::string &settings) {
        act("freeze at " + std::to_string(1700000400 + 20 * number) + " calls 1 1 skip 5",
            settings);
    };
    for (int number = 0; number < 65; number++)
        run(number, "");
    ASSERT_TEXT(rows("count", {"--since=1h", "pub"}), "call,65");
    ASSERT_CONTAINS(printed({"report", "--since=40s", "pub"}),
                    "in the 10.0 s up to " + at("22:41:25.000") +
                        ", not counting 15.0 s between runs\n");
    run(65, "");
    const std::string warning = "latmet: warning: actor: it has restarted so often that its "
                                "history has no calls from before ";
    ASSERT_TEXT(test::latmet({"report", "--since=1h", "pub"}).err,
                warning + at("22:20:20.000") + '\n');
    ASSERT_CONTAINS(test::latmet({"export", "--format=html", "--since=1h", "pub"}).err, warning);
    ASSERT_CONTAINS(printed({"top", "--frames=1", "--since=1h", "pub"}),
                    "Incomplete: it has restarted so often");
    ASSERT_TEXT(rows("count", {"--since=1min", "pub"}), "call,3");
    run(66, "history=64KiB");
    ASSERT_CONTAINS(test::latmet({"report", "--since=10min", "pub"}).err, warning);
}

TEST(a_window_has_only_its_own_slow_and_labelled_calls) {
    std::string script = start + "tick ";
    for (int i = 0; i < 30; i++)
        script += "labelled old ";
    act(script + "live 2 1 skip 1 labelled new live 1 1",
        "log=none; labelled:limit=0s; slowest=100");
    const Snapshot window =
        latmet::tool::window_of(the_service(), {1700000425000}).value_or(Snapshot());
    ck_assert_uint_eq(window.slow_calls.size(), 1);
    ASSERT_TEXT(window.slow_calls[0].label, "new");
    ck_assert_uint_eq(window.timers.at(0).slowest.size(), 1);
    ASSERT_TEXT(window.timers[0].slowest[0].label, "new");
}

TEST(a_window_does_not_guess_between_labels_of_equal_duration) {
    const auto job = [](const std::string &label, const char *seconds) {
        return "begin " + label + " skip " + seconds + " end ";
    };
    act("freeze " + start + "tick " + job("old", "1") + job("same", "2") + "live 2 1 skip 1 " +
            job("new", "1") + job("same", "2") + job("a", "3") + job("b", "3") + "live 1 1",
        "log=none; slowest=100");
    const auto labels = [](const std::string &option) {
        write_file("window.json", printed({"merge", option, "pub"}));
        return output_of({"jq", "-j",
                          R"([.timers[] | select(.path == "job").slowest[].label] | join(" "))",
                          "window.json"});
    };
    ASSERT_TEXT(labels("--since=" + at("22:20:24")), "a b same (unknown)");
    ASSERT_TEXT(labels("--until=" + at("22:20:24")), "same (unknown)");
    ASSERT_TEXT(labels("--since=" + at("22:19:00")), "a b same same new old");
}
