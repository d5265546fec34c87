// Pids, names and directories, and `list`.
#include "tool/publisher.hpp"

#include <csignal>
#include <filesystem>
#include <sys/stat.h>
#include <unistd.h>

using namespace test;

namespace {

double queries(const std::string &target) {
    return cell("request/db_query", "count", {target});
}

bool has_state(const std::string &target, const std::string &state) {
    return printed({"list", "--format=csv", target}).ends_with(',' + state + '\n');
}

constexpr const char *daemon_settings = "export LATMET='publish=on; period=20ms; name=exampled'\n";

} // namespace

TEST(a_pid_a_name_or_a_directory_is_a_target) {
    const Publisher first("exampled");
    const Publisher other("my daemon.2");
    ASSERT_NEAR(queries(first.target()), 3);
    ASSERT_NEAR(queries("pub/exampled"), 3);
    ASSERT_NEAR(queries("pub/my daemon.2"), 3);
    ASSERT_NEAR(queries("pub"), 6);
    ASSERT_CONTAINS(printed({"merge", "pub"}), "\"sources\":2");
    ASSERT_CONTAINS(printed({"export", "--format=folded", "pub"}), "request;db_query 12000000\n");
    ASSERT_CONTAINS(printed({"check", "--filter=db_query", "--fail-if=max>1s", "pub/exampled"}),
                    "ok");
    ASSERT_CONTAINS(printed({"diff", first.target(), other.target()}), "request/db_query");
    ASSERT_CONTAINS(refusal({"report", "pub/example"}), "no daemon publishes under that name");
}

TEST(a_pre_forked_daemons_workers_are_added_under_its_name) {
    const Publisher parent("exampled", 3);
    ASSERT_NEAR(queries("pub/exampled"), 12);
    ASSERT_NEAR(queries(parent.target()), 3);
    ck_assert_uint_eq(lines_of(printed({"list", "pub"})).size(), 5);
}

TEST(a_name_means_its_service_and_a_pid_its_run_also_after_a_crash) {
    Publisher first;
    ASSERT_CONTAINS(printed({"report", "pub/exampled"}),
                    "exampled (pid " + std::to_string(first.pid()) + ' ');
    first.stop(SIGKILL);
    Publisher last;
    ASSERT_NEAR(queries("pub/exampled"), 6);
    last.stop(SIGKILL);
    ASSERT_NEAR(queries("pub"), 6);
    ASSERT_CONTAINS(printed({"report", "pub"}), "DEAD");
    ASSERT_NEAR(queries(first.target()), 3);
}

TEST(a_directory_of_saved_snapshots_stands_for_them_all) {
    std::filesystem::create_directory("saved");
    ASSERT_CONTAINS(refusal({"report", "saved"}), "no snapshot is published in this directory");
    KnownRun("d", 1).call("x", 1).save("saved/1.json");
    KnownRun("d", 2).call("x", 1).save("saved/2.json");
    ASSERT_TEXT(rows("count", {"saved"}), "x,2");
}

TEST(list_tells_live_stopped_and_dead_apart) {
    Publisher daemon;
    ck_assert(eventually([&] { return has_state("pub", "live"); }));
    const std::string json = printed({"list", "--format=json", "pub", daemon.target()});
    ASSERT_CONTAINS(json, "[\n{\"name\":\"exampled\",\"pid\":" + std::to_string(daemon.pid()));
    ASSERT_CONTAINS(json, ",\"open\":1,");
    ck_assert_uint_eq(lines_of(json).size(), 3);
    kill(daemon.pid(), SIGSTOP);
    ck_assert(eventually([&] { return has_state("pub", "stopped"); }));
    ASSERT_NEAR(queries("pub/exampled"), 3);
    daemon.stop(SIGKILL);
    ck_assert(has_state("pub", "dead"));
}

TEST(list_says_what_to_change_if_a_stuck_call_or_a_death_is_on_purpose) {
    Publisher daemon;
    ck_assert_uint_eq(lines_of(printed({"list", "pub"})).size(), 2);
    const std::string subject = "exampled (pid " + std::to_string(daemon.pid()) + ") ";
    test::latmet({"set", "pub/exampled", "stuck=1ms"});
    std::string listed;
    ck_assert(eventually([&] { return lines_of(listed = printed({"list", "pub"})).size() > 2; }));
    ASSERT_CONTAINS(listed, subject + "has a stuck call");
    ASSERT_CONTAINS(listed, "idle=on");
    ASSERT_LACKS(listed, "latmet_flush");
    daemon.stop(SIGKILL);
    listed = printed({"list", "pub"});
    ASSERT_CONTAINS(listed, subject + "did not call exit");
    ASSERT_CONTAINS(listed, "latmet_flush");
    ASSERT_LACKS(listed, "idle=on");
    ck_assert_uint_eq(lines_of(printed({"list", "--format=csv", "pub"})).size(), 2);
}

TEST(a_bad_file_is_reported_and_spoils_no_other_daemon) {
    const Publisher daemon;
    write_file("pub/bad.1.0.x.json", "{}");
    ck_assert_int_eq(mkfifo("pub/pipe.1.0.x.json", 0600), 0);
    std::filesystem::create_symlink(KnownRun("linked").save(scratch_directory() + "/elsewhere"),
                                    "pub/linked.1.0.x.json");
    const Outcome listed = test::latmet({"list", "pub"});
    ck_assert_int_eq(listed.status, 0);
    ck_assert_uint_eq(lines_of(listed.out).size(), 2);
    ck_assert_uint_eq(lines_of(listed.err).size(), 3);
    ASSERT_NEAR(queries("pub/exampled"), 3);
    ASSERT_CONTAINS(refusal({"report", "pub"}), ".1.0.x.json");
}

TEST(with_no_daemon_list_says_how_to_publish) {
    const Outcome outcome = shell_with_private_shm("latmet list; latmet report exampled");
    ASSERT_CONTAINS(outcome.out, "LATMET=publish=on");
    ASSERT_CONTAINS(outcome.err, "exampled: no such file, and no daemon publishes under that name");
    ck_assert_int_eq(outcome.status, 2);
}

TEST(a_daemons_program_is_not_taken_for_a_snapshot) {
    const Outcome outcome = shell_with_private_shm("cp /bin/sh exampled; latmet report exampled");
    ASSERT_CONTAINS(outcome.err, "exampled: this is a program, and no daemon publishes under");
}

TEST(a_bare_pid_or_name_is_found_in_the_default_directory) {
    const Outcome outcome = shell_with_private_shm(
        std::string(await_function) + daemon_settings +
        "subject & await latmet check --filter beat --fail-if 'count < 1' $!\n"
        "echo 'the program itself' >exampled; chmod +x exampled\n"
        "for target in $! exampled; do latmet export --format folded $target | grep db_; done\n"
        "latmet list | grep -c \"^exampled  *$! \"; kill $!; wait; latmet list | grep -o exited");
    ASSERT_TEXT(outcome.err, "");
    ASSERT_TEXT(outcome.out, "request;db_query 6000000\nrequest;db_query 6000000\n1\n"
                             "exited\n");
}

TEST(root_sees_and_tunes_every_users_daemons_and_others_only_their_own) {
    if (geteuid() != 0 || run({"setpriv", "--reuid=4242", "true"}).status != 0)
        skip("it takes root to be two users");
    const Outcome outcome = shell_with_private_shm(
        std::string(await_function) + daemon_settings +
        "cd /dev/shm; cp $(command -v latmet) $(command -v subject) .; chmod 755 latmet subject\n"
        "as_user='setpriv --reuid=4242 --regid=4242 --clear-groups'\n"
        "subject & own=$!; $as_user ./subject & await latmet report $own; await latmet report $!\n"
        "latmet list --format csv | cut -d, -f3 | sort\n"
        "$as_user ./latmet list --format csv | cut -d, -f3\n"
        "(umask 077; latmet set $! limit=1ms); $as_user ./latmet set $! burst=1\n"
        "latmet set $! | grep live; kill $own $!; wait");
    ASSERT_TEXT(outcome.err, "");
    ASSERT_CONTAINS(outcome.out, "0\n4242\nuid\nuid\n4242\n");
    ASSERT_CONTAINS(outcome.out, "  live         limit=1ms\n  live         burst=1\n");
}

TEST(a_default_directory_that_is_a_link_or_someone_elses_is_not_read) {
    std::filesystem::create_directory("planted");
    KnownRun("planted").save("planted/planted.812.0.812x0.json");
    const Outcome outcome = shell_with_private_shm(
        "ln -s \"$PWD/planted\" /dev/shm/latmet-0; cp -r planted /dev/shm/latmet-7; latmet list");
    ASSERT_CONTAINS(outcome.out, "No daemon is publishing.");
    ASSERT_CONTAINS(outcome.err, "/dev/shm/latmet-0: ");
    ASSERT_CONTAINS(outcome.err, "/dev/shm/latmet-7: ");
}
