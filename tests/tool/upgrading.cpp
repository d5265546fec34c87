// Scripts that were written for release 0.1.0, and the changes that latmet-upgrading(7) gives.
#include "tool/publisher.hpp"

#include <csignal>
#include <filesystem>

using namespace test;

namespace {

constexpr const char *subject = BUILD_ROOT "/tests/tool/subject";

// A daemon with no `name` setting, which logs to its standard error and publishes to "pub".
Command daemon_as(const std::string &title, const std::string &workers = "0") {
    return {"env",
            "LATMET=log=stderr; period=20ms; publish=pub",
            "bash",
            "-c",
            R"(exec -a "$0" "$@")",
            title,
            subject,
            workers};
}

Outcome run_briefly(const std::string &settings) {
    return run({"env", "LATMET=log=stderr; " + settings, subject, "load", "1"});
}

void await_output(const Arguments &arguments, const std::string &part) {
    ck_assert_msg(
        eventually([&] { return test::latmet(arguments).out.find(part) != std::string::npos; }),
        "latmet %s never printed %s", arguments[0].c_str(), part.c_str());
}

void await_queries(const std::string &target, int count) {
    await_output({"report", "--format=csv", "--columns=count", target},
                 "request/db_query," + std::to_string(count) + '\n');
}

// The line of the manual's examples that starts with `start`, as a user would type it.
std::string from_manual(const std::string &start) {
    require_program("mandoc");
    const std::string page =
        output_of({"mandoc", "-Tascii", SOURCE_ROOT "/man/latmet-upgrading.7"});
    const size_t begin = page.find(start);
    ck_assert(begin != std::string::npos);
    return page.substr(begin, page.find('\n', begin) - begin);
}

} // namespace

TEST(a_report_whose_name_is_taken_logs_the_name_that_it_used) {
    const std::string second_run = R"(echo stale >b-$$.json; exec "$0" load 1)";
    const Outcome outcome =
        run({"env", "LATMET=log=stderr; report=b-%p.json", "sh", "-c", second_run, subject});
    const std::string used = lines_of(shell("ls b-*-*.json").out).at(0);
    ASSERT_NEAR(cell("request", "count", {used}), 200);
    ASSERT_TEXT(outcome.err, "latmet: wrote the report as " + used +
                                 ": an earlier report has the same pid, and is kept\n");
    ASSERT_TEXT(run_briefly("report=free-%p.json").err, "");
}

TEST(report_json_is_refused_and_the_message_gives_the_change) {
    ASSERT_CONTAINS(run_briefly("report=json").err, "begin a path with ./");
    ck_assert(!std::filesystem::exists("json"));
    run_briefly("report=./json");
    ASSERT_CONTAINS(read_file("json"), "\nrequest ");
}

TEST(a_daemon_is_found_by_the_name_that_exec_gave_it) {
    const Process first(daemon_as("/usr/sbin/worker-a", "1"));
    const Process second(daemon_as("worker-b"));
    await_queries("pub/subject", 9);
    await_queries("pub/worker-a", 6);
    await_queries("pub/worker-b", 3);
    ASSERT_CONTAINS(refusal({"report", "pub/worker"}), "no daemon publishes under that name");

    printed({"set", "pub/worker-b", "beat:limit=1h"});
    ASSERT_CONTAINS(printed({"set", "pub/worker-b"}), "beat:limit=1h");
    ASSERT_LACKS(printed({"set", "pub/worker-a"}), "beat:limit=1h");

    // A service of that name comes first.
    const Publisher named("worker-a");
    ASSERT_NEAR(cell("request/db_query", "count", {"pub/worker-a"}), 3);
}

TEST(a_process_that_only_has_the_pid_of_a_run_does_not_lend_it_a_name) {
    Publisher crashed;
    crashed.stop(SIGKILL);
    const Process stranger({"bash", "-c", "exec -a worker-a sleep 600"});
    const std::string pid = std::to_string(stranger.pid());
    ck_assert(
        eventually([&] { return read_file("/proc/" + pid + "/cmdline").starts_with("worker-a"); }));
    for (const char *ending : {".json", ".lock"})
        std::filesystem::copy_file(crashed.file(ending),
                                   "pub/exampled." + pid + ".0.0123456789abcdef" + ending);
    ASSERT_NEAR(cell("request/db_query", "count", {"pub/" + pid}), 3);
    ASSERT_CONTAINS(refusal({"report", "pub/worker-a"}), "no daemon publishes under that name");
}

TEST(check_warns_that_a_daemon_is_not_running) {
    std::string is_live = from_manual("latmet list");
    is_live.replace(is_live.find("NAME"), 4, "pub/exampled");
    const Arguments check = {"check", "--filter=beat", "--fail-if=max>1s", "pub/exampled"};
    for (const int signal : {SIGTERM, SIGKILL}) {
        Publisher daemon;
        ASSERT_CONTAINS(printed(check), "ok");
        ck_assert_int_eq(shell(is_live).status, 0);
        daemon.stop(signal);
        const Outcome outcome = test::latmet(check);
        ck_assert_int_eq(outcome.status, 0);
        ASSERT_CONTAINS(outcome.err, "exampled is not running");
        ck_assert_int_eq(shell(is_live).status, 1);
    }
}

TEST(a_restarted_daemon_logs_the_rules_that_it_takes_over) {
    Process first(daemon_as("d"));
    await_queries("pub/subject", 3);
    printed({"set", "pub/subject", "enabled=off; beat:burst=5"});
    ASSERT_LACKS(first.stop(SIGKILL).err, "latmet:");

    Process second(daemon_as("d"));
    ck_assert(eventually([&] { return second.err().ends_with('\n'); }));
    await_output({"set", "pub/subject"}, "(pid " + std::to_string(second.pid()) + ")");
    printed({"set", "--clear", "pub/subject"});
    printed({"set", "pub/subject", "limit=1h"});
    ASSERT_TEXT(second.stop(SIGTERM).err,
                "latmet: taking over the rules enabled=off; beat:burst=5: latmet set gave them to "
                "this service earlier, and latmet set --clear removes them\n");
}

TEST(record_says_that_a_daemon_has_stopped_only_if_it_had_started) {
    const Outcome never =
        test::latmet({"record", "--interval=1ms", "--duration=100ms", "pub/exampled"});
    ck_assert_int_eq(never.status, 2);
    ASSERT_CONTAINS(never.err, "pub/exampled is not publishing yet; waiting for it");
    ASSERT_LACKS(never.err, "stopped");

    Publisher daemon;
    const Process recorder(latmet_command({"record", "--interval=10ms", "pub/exampled"}));
    ck_assert(eventually([&] { return !recorder.out().empty(); }));
    daemon.stop(SIGTERM);
    ck_assert(eventually([&] { return recorder.err().ends_with('\n'); }));
    ASSERT_CONTAINS(recorder.err(), "pub/exampled has stopped publishing; waiting for it");
}

TEST(record_by_source_keeps_the_processes_that_across_needs) {
    const Publisher daemon("exampled", 2);
    printed({"record", "--duration=1ms", "-o", "total", "pub/exampled"});
    printed({"record", "--duration=1ms", "--by-source", "-o", "apart", "pub/exampled"});
    ASSERT_CONTAINS(test::latmet({"report", "--across=count", "total"}).err,
                    "a merged snapshot of 3 sources counts as one here");
    ASSERT_TEXT(rows("sources,count_max", {"--filter=db_query", "--across=count", "apart"}),
                "request/db_query,3,3");
}

TEST(the_publish_directory_keeps_only_the_service_after_an_exit) {
    run_briefly("publish=pub");
    ck_assert_int_ne(shell("rmdir pub").status, 0);
    ck_assert(run_files_in("pub").empty());
    ck_assert_int_eq(shell("rm -r pub").status, 0);
}

TEST(the_manuals_filter_gives_exported_series_without_the_daemon_label) {
    run_briefly("report=run.json");
    const std::string exported = "latmet export --format prometheus run.json";
    ASSERT_CONTAINS(shell(exported).out, R"(_count{daemon="subject",timer="request"} 200)");
    const std::string plain = shell(exported + " | " + from_manual("sed -E")).out;
    ASSERT_CONTAINS(plain, "\nlatmet_duration_seconds_count{timer=\"request\"} 200\n");
    ASSERT_CONTAINS(plain, "\nlatmet_misuse_total 0\n");
}
