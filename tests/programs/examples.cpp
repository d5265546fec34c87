#include "programs/subject.hpp"
#include "support/pattern.hpp"

#include <csignal>

using namespace test;

namespace {

const std::string examples = programs_root + "/contrib/examples/";

Command drive(const Command &requests) {
    return Command{examples + "drive", "socket"} + requests;
}

} // namespace

TEST(the_example_daemon_serves_logs_and_stops) {
    Process daemon({"env", "LATMET=log=stderr; report=-; compress:limit=200ms",
                    examples + "exampled", "socket", "journal"});
    ASSERT_TEXT(
        output_of(drive({"put a 1", "put a 2", "get a", "get b", "compact", "spin 210", "what"})),
        "ok\nok\n2\nmissing\nok\nok\nerror: unknown request\n");
    const Outcome outcome = daemon.stop(SIGTERM);
    ck_assert_int_eq(outcome.status, 0);
    ASSERT_TEXT(read_file("journal"), "a 2\n");
    ASSERT_CONTAINS(outcome.err,
                    "Warning: Note very large processing time from request/compress: usec=");
    ASSERT_CONTAINS(outcome.err, "\n    append ");
}

TEST(the_example_daemon_stages_incidents_whose_culprits_are_in_its_log) {
    const std::string settings =
        "LATMET=log=stderr; monitor=on; period=10ms; cause=on; stuck=50ms; "
        "burst=100; limit=off; request:limit=20ms";
    Process daemon({"env", settings, examples + "exampled", "socket", "journal"});
    const auto expect_logged = [&](const std::string &pattern) {
        ck_assert_msg(eventually([&] {
                          for (const std::string &line : lines_of(daemon.err())) {
                              if (!matches_in(line, pattern).empty())
                                  return true;
                          }
                          return false;
                      }),
                      "no %s in:\n%.3000s", pattern.c_str(), daemon.err().c_str());
    };
    output_of(drive({"starve 200", "lag 30", "get a", "lag 0"}));
    expect_logged(R"(label="starve 200".* cause=preempted .* steps="compress=)");
    expect_logged(R"(label="get a".* steps="get=)");

    const Process one(drive({"transfer"}));
    const Process other(drive({"transfer"}));
    const bool has_holders = !is_on_musl();
    expect_logged(
        has_holders
            ? R"(Deadlock among 2 threads: [0-9]+ "worker" in "request/transfer/to_account")"
            : R"(running in request/transfer/to_account: .* syscall=futex cause=)");

    const Process backup(drive({"backup 900000"}));
    expect_logged(R"(running in request/backup/peer: .* syscall=read file="socket:)");
    const Process victim(drive({"get b"}));
    expect_logged(has_holders
                      ? R"(running in request/get/table_lock: .* holder_in="request/backup/peer")"
                      : R"(running in request/get/table_lock: .* syscall=futex cause=)");
    ck_assert_int_eq(daemon.stop(SIGTERM).status, 0);
}

TEST(the_example_daemons_log_leads_from_a_queued_reader_to_the_reader_that_hangs) {
    Process daemon({"env", "LATMET=log=stderr; monitor=on; period=10ms; stuck=50ms; burst=100",
                    examples + "exampled", "socket", "journal"});
    const auto logged = [&](const std::string &pattern) {
        return await_match([&] { return daemon.err(); }, "running in request/" + pattern);
    };
    const auto thread_of = [&](const std::string &path, const std::string &rest) {
        return logged(path + ": [^\n]* thread=([0-9]+) [^\n]*" + rest);
    };
    const Process hung(drive({"scan 900000"}));
    const std::string reader = thread_of("scan/peer", "");
    const Process reload(drive({"reload"}));
    const std::string writer =
        thread_of("reload/catalog_lock", "holder=" + reader + R"( holder_in="request/scan/peer")" +
                                             R"( holder_label="scan 900000")");
    if (!is_on_musl()) {
        const Process queued(drive({"scan 0"}));
        thread_of("scan/catalog_lock", "holder=" + writer + " ");
    }
    ASSERT_LACKS(daemon.stop(SIGTERM).err, "Deadlock");
}

TEST(the_log_of_the_example_daemon_shows_that_its_pool_is_full_and_why) {
    const std::string limits = "stuck=100ms; limit=100ms; job:limit=0s; burst=100";
    Process daemon({"env", "LATMET=log=stderr; monitor=on; period=10ms; " + limits,
                    examples + "exampled", "socket", "journal"});
    const auto await_line = [&](const std::string &pattern) {
        await_match([&] { return daemon.err(); }, pattern);
    };
    output_of(drive({"job 900000", "job 300", "job 0"}));
    await_line(R"(label="job 3" self_usec=[0-9]+ steps="(run=[0-9]+ )?queue=)");
    // That thread now waits for work, which is no incident however long it lasts.
    usleep(200000);
    output_of(drive({"job 900000", "job 0"}));
    await_line(R"(label="job 4" stage="run")");
    await_line(R"(label="job 5" stage="queue")");
    await_line("running in peer: [^\n]* thread_name=\"pool\" ");
    ASSERT_LACKS(daemon.stop(SIGTERM).err, "wait_for_job");
}

TEST(the_example_daemon_works_with_latmet_compiled_out) {
    const std::string program = examples + "exampled-without-latmet";
    Process daemon({"env", "LATMET=log=stderr; report=-", program, "socket", "journal"});
    ASSERT_TEXT(output_of(drive({"put a 1", "get a", "spin 210"})), "ok\n1\nok\n");
    ASSERT_TEXT(daemon.stop(SIGTERM).err, "");
    ASSERT_LACKS(output_of({"readelf", "--dynamic", program}), "liblatmet");
}

TEST(the_epoll_server_times_overlapping_requests) {
    Process server({examples + "epoll-server", "socket"});
    const Process waiting(drive({"sleep 900000"}));
    ASSERT_TEXT(output_of(drive({"sleep 110", "hello"})), "ok\nhello\n");
    ck_assert(eventually([&] { return count_in(server.err(), "label=\"sleep 900000\"") != 0; }));
    ASSERT_CONTAINS(output_of(drive({"report"})), "epoll-server (pid ");
    output_of(drive({"quit"}));
    const Outcome outcome = server.wait();
    ck_assert_int_eq(outcome.status, 0);
    ASSERT_CONTAINS(outcome.err, "processing time from request/backend: usec=");
    ASSERT_CONTAINS(outcome.err, "Still running in request: usec=");
}

TEST(the_log_of_the_epoll_server_names_the_handler_that_blocked_its_loop) {
    Process server({examples + "epoll-server", "socket"});
    ASSERT_TEXT(output_of(drive({"block 500", "quit"})), "ok\nquit\n");
    const std::vector<std::string> lines = lines_of(server.wait().err);
    ASSERT_CONTAINS(lines.at(0), "processing time from handler: ");
    ASSERT_CONTAINS(lines.at(1), " cause=loop ");
    ASSERT_CONTAINS(lines.at(1), R"( holder_in="handler" holder_label="block 500")");
}

TEST(the_example_logger_gives_each_kind_of_line_its_level) {
    const Outcome outcome =
        run({"env", "LATMET=publish=/dev/null/runs; burst=2", examples + "logger"});
    ck_assert_int_eq(outcome.status, 0);
    for (const char *start : {
             "\nerror: Still running in hang: ",
             "\nwarning: Warning: Note very large processing time from save: ",
             "\nwarning: Suppressed 1 slow calls from save: ",
             "\nnotice: latmet: cannot publish to /dev/null/runs: Not a directory\n",
             "\ninfo: Average latency of save: ",
             "\ndebug: Note large processing time from backup: ",
         })
        ASSERT_CONTAINS("\n" + outcome.err, start);
}

TEST(the_batch_program_reports_its_phases_by_file_at_exit) {
    if (is_on_musl())
        skip("the compiler for musl has no C++ library");
    write_file("small", "a b a");
    write_file("other", "c");
    const Outcome outcome = run({examples + "batch", "small", "missing", "other"});
    ASSERT_TEXT(outcome.out, "small: a\nother: c\n");
    ck_assert_int_eq(outcome.status, 1);
    // The scopes that an exception passed through are counted too.
    ASSERT_CONTAINS(outcome.err, "\n  load          3 ");
    ASSERT_CONTAINS(outcome.err, "\n  count         2 ");
    ASSERT_CONTAINS(outcome.err.substr(outcome.err.find("Slowest in file/count:")), "  small\n");
}
