// Damaged files, a directory that is removed or fills up, and reports that could be lost.
#include "services/stage.hpp"

#include <csignal>
#include <filesystem>

using namespace test;
namespace fs = std::filesystem;

namespace {

void damage(const std::string &path) {
    std::string bytes = read_file(path);
    bytes[bytes.size() - 20] ^= 1;
    write_file(path, bytes);
}

} // namespace

TEST(a_damaged_shard_is_set_aside_counted_and_told_once) {
    const Process master(actor("tick touch up await never", "history=off"));
    await_file("up");
    Process worker(actor("calls 1000 1", "history=off"));
    const std::string pid = '.' + std::to_string(worker.pid()) + '.';
    worker.wait();
    for (const std::string &path : service_files(".share")) {
        if (path.find(pid) != std::string::npos)
            damage(path);
    }
    ck_assert(the_service().is_incomplete);
    const std::string log = act("workers 20 1 calls 1 1");
    ck_assert_uint_eq(lines_of(log).size(), 1);
    ASSERT_CONTAINS(log, ".share: it is damaged, and its calls are lost");
    // The total would fall, so it starts again with the worker that first compacts.
    ck_assert_uint_eq(the_service().epoch, 2);
    ck_assert(total_calls() >= 12 && total_calls() <= 20);
    ASSERT_CONTAINS(test::latmet({"report", "pub"}).err, "the calls in 1 damaged file are lost");
}

TEST(a_crashed_daemon_whose_only_shard_is_damaged_is_still_dead) {
    act("calls 1 1 tick crash");
    write_file(service_files(".share").at(0), "junk");
    ASSERT_TEXT(states(), "dead");
    ck_assert_int_gt(the_service().last_word_ms, 0);
}

TEST(a_damaged_checkpoint_starts_the_totals_anew_and_live_runs_count_once) {
    Process master(actor("calls 1000 1 tick touch up await go calls 100 1 tick"));
    await_file("up");
    act("workers 12 1 calls 1 1");
    const std::string run = the_service().total.source.run;
    damage(service_files(".past").at(0));
    const std::string log = act("workers 12 1 calls 1 1");
    ck_assert_uint_eq(lines_of(log).size(), 1);
    ASSERT_CONTAINS(log, "1.past: it is damaged");
    write_file("go", "");
    master.wait();
    ck_assert(the_service().total.source.run != run);
    ck_assert(total_calls() >= 100 && total_calls() <= 112);
    ck_assert_uint_eq(the_service().caveats.size(), 1);
}

TEST(other_files_in_a_services_directory_are_left_alone) {
    act("calls 1 1 tick crash");
    write_file(service_directory + "/notes", "mine");
    write_file(service_directory + "/1.x.moment", "mine");
    ASSERT_TEXT(act("workers 10 1 calls 1 1"), "");
    ck_assert_uint_eq(total_calls(), 11);
    ASSERT_TEXT(read_file(service_directory + "/notes"), "mine");
}

TEST(after_the_directory_is_removed_a_run_starts_again_with_all_its_figures) {
    Process daemon(actor("calls 1 1 tick touch up await go calls 10 1 tick tick"));
    await_file("up");
    fs::remove_all("pub");
    write_file("go", "");
    ck_assert_uint_eq(lines_of(daemon.wait().err).size(), 1);
    ck_assert_uint_eq(total_calls(), 11);
}

TEST(a_truncated_lock_file_does_not_kill_the_daemon) {
    Process daemon(actor("calls 1 1 tick touch up await go flush"));
    await_file("up");
    fs::resize_file("pub/" + run_files_in("pub").at(1), 0);
    write_file("go", "");
    ck_assert_int_eq(daemon.wait().status, 0);
    ck_assert_uint_eq(total_calls(), 1);
}

TEST(on_a_full_disk_a_daemon_is_mute_with_one_line_and_then_catches_up) {
    const Outcome outcome = shell_with_private_shm(
        "mkdir pub; mount -t tmpfs -o size=256k none pub; export LATMET='log=stderr; monitor=off; "
        "history=off; "
        "publish=pub'\n" +
        actor_path +
        R"( calls 1 1 tick touch up await full calls 10 1 tick tick touch tried await room tick &
        until test -e up; do sleep 0.01; done; head -c 1M /dev/zero >pub/filler 2>/dev/null || true
        touch full; until test -e tried; do sleep 0.01; done; latmet list pub | tail -n 1
        rm pub/filler; touch room; wait; latmet report --format csv --columns count pub)");
    ASSERT_CONTAINS(outcome.out, "is mute: it cannot write to pub: No space left on device\n");
    ASSERT_CONTAINS(outcome.out, "\ncall,11\n");
    ck_assert_uint_eq(lines_of(outcome.err).size(), 1);
}

TEST(each_run_can_have_a_report_under_its_own_id) {
    fs::create_directory("out");
    act("calls 1 1 flush exec calls 1 1", "report=out/%r.json");
    act("workers 2 1 calls 1 1", "report=out/%r.json");
    ck_assert_uint_eq(files_in("out").size(), 3);
    const std::string name = files_in("out").front();
    ASSERT_CONTAINS(read_file("out/" + name), R"("run":")" + name.substr(0, 16) + '"');
}

TEST(a_report_does_not_replace_one_with_the_same_pid) {
    for (const char *settings : {"report=r-%p.json", "report=r-%p.json; log=none; publish=off"}) {
        Process process(actor("calls 1 1 await go", settings));
        const std::string taken = "r-" + std::to_string(process.pid());
        write_file(taken + ".json", "another's");
        write_file("go", "");
        process.wait();
        fs::remove("go");
        ASSERT_TEXT(read_file(taken + ".json"), "another's");
        ASSERT_CONTAINS(shell("cat " + taken + "-????????????????.json").out, R"("path":"call")");
    }
}

TEST(kills_while_the_report_is_written_leave_no_pile_of_hidden_files) {
    fs::create_directory("out");
    for (const char *log : {"stderr", "none"}) {
        const std::string settings = std::string("publish=off; report=out/r.json; log=") + log;
        int step = 0;
        for (int status = 1; status != 0; step++) {
            status = run(actor("calls 1 1 kill-at " + std::to_string(step), settings)).status;
            const std::string report = read_file_or_empty("out/r.json");
            ck_assert(report.empty() || report.ends_with("}\n"));
        }
        ck_assert_int_gt(step, 5);
        act("skip 3 calls 1 1", settings);
        ck_assert(files_in("out") == std::vector<std::string>{"r.json"});
        fs::remove("out/r.json");
    }
}

TEST(a_worker_that_lives_less_than_its_interval_writes_its_average_at_exit) {
    const std::string log = act("workers 2 1 calls 3 1000 skip 6", "interval=10s");
    ck_assert_uint_eq(lines_of(log).size(), 2);
    ASSERT_CONTAINS(log, "Average latency of call: avg_usec=1000.000 count=3 ");
    ASSERT_CONTAINS(log, " window_sec=6.0");
    ASSERT_TEXT(act("calls 3 1000"), "");
}
