// Debian's PostgreSQL with the example extension.
#include "daemons/sandbox.hpp"
#include "support/files.hpp"
#include "support/pattern.hpp"
#include "support/runner.hpp"

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <optional>

using namespace test;

namespace {

constexpr size_t wal_segment_size = 1 << 20;

// A new cluster on loopback. Only this test knows its password.
class Postgres {
public:
    explicit Postgres(const std::string &settings) {
        require_program("pg_config");
        programs_ = lines_of(output_of({"pg_config", "--bindir"})).at(0) + "/";
        require_program(programs_ + "postgres");
        install_module("pg_latmet.so");

        const std::string port = std::to_string(free_port());
        const std::string password = read_file("/proc/sys/kernel/random/uuid").substr(0, 36);
        write_file("password", password);
        hand_over("password");
        output_of(
            unprivileged({programs_ + "initdb", "--no-sync", "--no-locale", "--wal-segsize=1",
                          "--username=tester", "--pwfile=password", "--auth=password", "data"}));
        setenv("PGPASSWORD", password.c_str(), 1);
        address_ = "host=127.0.0.1 hostaddr=127.0.0.1 user=tester dbname=postgres port=" + port;

        // With a minimal WAL and no autovacuum, only the test's own statements write to the WAL.
        server_ = std::make_unique<Process>(unprivileged(
            {programs_ + "postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "",
             "--shared_preload_libraries=" + scratch_directory() + "/pg_latmet.so",
             "--latmet.settings=log=stderr; period=50ms; publish=" + scratch_directory() +
                 "/runs; " + settings,
             "--fsync=off", "--autovacuum=off", "--wal_level=minimal", "--max_wal_senders=0",
             "--shared_buffers=16MB", "--dynamic_shared_memory_type=mmap"}));
        await_lines(*server_, "ready to accept connections");
    }

    // A clean stop also shows that no backend has crashed.
    ~Postgres() {
        const Outcome outcome = server_->stop(SIGINT);
        ck_assert_int_eq(outcome.status, 0);
        ASSERT_LACKS(outcome.err, "terminated by signal");
    }

    const Process &server() const { return *server_; }

    Command pgbench(const Command &options) const {
        Command command = {programs_ + "pgbench"};
        command.insert(command.end(), options.begin(), options.end());
        command.push_back(address_);
        return command;
    }

    // One connection, which sends the texts in turn and goes on after an error.
    Command psql(const std::vector<std::string> &texts) const {
        Command command = {programs_ + "psql", "--no-psqlrc", "--quiet", "-At", address_};
        for (const std::string &text : texts)
            command.insert(command.end(), {"-c", text});
        return command;
    }

    // The same, for statements that latmet must not count.
    std::string prepare(const std::vector<std::string> &texts) const {
        return output_of(untimed(psql(texts)));
    }

    static Command untimed(Command command) {
        command.insert(command.begin(), {"env", "PGOPTIONS=--latmet.settings=log=none"});
        return command;
    }

private:
    std::string programs_;
    std::string address_;
    std::unique_ptr<Process> server_;
};

// A backend adds its last calls to the service a moment after its client has gone.
void await_rows(const std::string &columns, const std::vector<std::string> &rows) {
    for (const std::string &row : rows)
        await_match([&] { return reported("postgres", columns); }, "\n" + row + "\r?\n");
}

} // namespace

TEST(postgresql_counts_equal_those_of_pgbench) {
    const Postgres postgres("");
    output_of(Postgres::untimed(postgres.pgbench({"--initialize", "--init-steps=dtp"})));
    postgres.prepare({"INSERT INTO pgbench_branches VALUES (1, 0)"});
    // pgbench's own transaction. With a script, pgbench sends no query of its own beforehand.
    write_file("script", "\\set aid random(1, 1000)\n"
                         "BEGIN;\n"
                         "UPDATE pgbench_accounts SET abalance = abalance + 1 WHERE aid = :aid;\n"
                         "SELECT abalance FROM pgbench_accounts WHERE aid = :aid;\n"
                         "UPDATE pgbench_branches SET bbalance = bbalance + 1 WHERE bid = 1;\n"
                         "INSERT INTO pgbench_history (aid, delta) VALUES (:aid, 1);\n"
                         "END;\n");
    const auto transactions = [&](const std::string &each, const std::string &option) {
        const std::string output =
            output_of(postgres.pgbench({"-n", "-f", "script", "-c", "4", "-t", each, option}));
        return std::stoi(matches_in(output, "actually processed: ([0-9]+)/").at(0));
    };
    // With --connect, each transaction has a backend of its own, which lives for milliseconds.
    const int count = transactions("200", "--protocol=simple") +
                      transactions("50", "--protocol=extended") + transactions("10", "--connect");
    ck_assert_int_eq(count, 1040);
    const auto times = [&](int each) { return "," + std::to_string(each * count) + ",0"; };
    await_rows("count,errors", {"plan" + times(4), "start" + times(4), "execute" + times(4),
                                "finish" + times(4), "utility" + times(2), "commit" + times(1)});
    // The postmaster has no thread of latmet's.
    ck_assert_uint_eq(files_in("/proc/" + std::to_string(postgres.server().pid()) + "/task").size(),
                      1);
}

TEST(postgresql_counts_a_failed_query_as_failed_and_loses_no_scope) {
    const Postgres postgres("execute:limit=0s; burst=100");
    postgres.prepare({"CREATE TABLE t (n int PRIMARY KEY)", "INSERT INTO t VALUES (0)",
                      "CREATE FUNCTION inverse(int) RETURNS int LANGUAGE plpgsql AS $$ BEGIN "
                      "RETURN (SELECT 1 / n FROM t); "
                      "EXCEPTION WHEN division_by_zero THEN RETURN 42; END $$"});
    const Outcome session = run(postgres.psql({
        "SELECT 1 / 0",                  // fails while it is planned
        "SELECT 7; SELECT 1 / n FROM t", // the second fails while it runs
        "CREATE TABLE t ()",             // a utility statement that fails
        "SELECT inverse(0)",             // catches the failure of the query inside it
        "SET statement_timeout = 100",   //
        "SELECT pg_sleep(60)",           // is cancelled
    }));
    ASSERT_TEXT(session.out, "7\n42\n");
    ck_assert_uint_eq(matches_in(session.err, "ERROR:").size(), 4);
    await_rows("count,errors", {"plan,5,1", "execute,4,2", "execute/execute,1,1", "utility,2,1"});
    ASSERT_CONTAINS(await_lines(postgres.server(), "label=\"SELECT 1 / n FROM t\"").at(0),
                    " failed=true");
    ASSERT_LACKS(await_lines(postgres.server(), "label=\"SELECT 7\"").at(0), " failed=true");
    const std::string snapshot = output_of({LATMET_TOOL, "merge", "runs/postgres"});
    ASSERT_TEXT(matches_in(snapshot, "\"misuse\": ?([0-9]+)").at(0), "0");
}

TEST(postgresql_tells_a_wait_for_a_row_lock_from_a_sleep_by_the_line_alone) {
    // Without labels, only the stack can tell the two apart.
    const Postgres postgres("stack=on; stuck=500ms; labels=off");
    postgres.prepare({"CREATE TABLE t AS SELECT 1 AS n"});
    const Process sleeper(postgres.psql({"BEGIN", "UPDATE t SET n = 2", "SELECT pg_sleep(60)"}));
    const std::string sleeping = await_lines(postgres.server(), " < pg_sleep < ").at(0);
    const Process waiter(postgres.psql({"UPDATE t SET n = 3"}));
    const std::string waiting = await_lines(postgres.server(), " < XactLockTableWait < ").at(0);
    for (const std::string &line : {sleeping, waiting})
        ASSERT_CONTAINS(line, "Still running in execute: ");
    ASSERT_LACKS(sleeping, "Lock");
    ASSERT_LACKS(waiting, "pg_sleep");
    ASSERT_CONTAINS(waiting, " < heap_update < ");
}

TEST(postgresql_names_the_system_call_and_the_file_of_a_commit_that_hangs) {
    const Postgres postgres("stuck=500ms; commit:limit=400ms");
    postgres.prepare({"CREATE TABLE t (n int)"});
    // The next commit is the first to need the next segment of the WAL, and opens it.
    const std::string segment =
        "pg_wal/" + lines_of(postgres.prepare({"SELECT pg_walfile_name(pg_switch_wal() + " +
                                               std::to_string(wal_segment_size) + ")"}))
                        .at(0);
    write_file("data/" + segment, std::string(wal_segment_size, '\0'));
    hand_over("data/" + segment);
    std::optional<FrozenFile> frozen("data/" + segment);
    Process client(postgres.psql({"INSERT INTO t VALUES (1)"}));
    frozen->await_victim();
    const std::string stuck = await_lines(postgres.server(), "Still running in commit: ").at(0);
    frozen.reset();
    ck_assert_int_eq(client.wait().status, 0);
    const std::string slow = await_lines(postgres.server(), "processing time from commit: ").at(0);
    for (const std::string &line : {stuck, slow}) {
        ASSERT_CONTAINS(line, " label=\"INSERT INTO t VALUES (1)\"");
        ASSERT_CONTAINS(line, " syscall=openat file=\"" + segment + "\"");
    }
}
