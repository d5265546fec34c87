// Whatever fails, the total is right, or the reader is told that calls are missing.
#include "services/stage.hpp"

#include <filesystem>
#include <sys/stat.h>

using namespace test;
namespace fs = std::filesystem;

namespace {

std::string warnings() {
    const Outcome outcome = test::latmet({"report", "pub"});
    ck_assert_int_eq(outcome.status, 0);
    return outcome.err;
}

uint64_t exported_failures() {
    const std::string scrape = test::latmet({"export", "--format=prometheus", "pub"}).out;
    const size_t series = scrape.find("\nlatmet_failures_total{");
    ck_assert_msg(series != std::string::npos, "%s", scrape.c_str());
    return std::stoull(scrape.substr(scrape.find("} ", series) + 2));
}

void expect_whole(uint64_t calls) {
    ck_assert_uint_eq(total_calls(), calls);
    ASSERT_TEXT(warnings(), "");
}

void expect_missing_calls(const std::string &why) {
    ASSERT_CONTAINS(warnings(), why);
    ck_assert_uint_gt(exported_failures(), 0);
}

// A service with a live master, a checkpoint and one ended shard. It has 97 calls, until the file
// "go" makes the master add 3 and the file "again" 1000 more.
class Staged {
public:
    Staged() {
        await_file("up");
        act("workers 9 1 calls 10 1");
        ck_assert_uint_eq(service_files(".past").size(), 1);
        expect_whole(97);
    }

    void tick() const {
        write_file("go", "");
        await_file("gone");
    }

    std::string finish() {
        write_file("again", "");
        return master_.wait().err;
    }

    std::string shard(bool is_masters) const {
        for (const std::string &path : service_files(".share")) {
            if ((path.find('.' + std::to_string(master_.pid()) + '.') != path.npos) == is_masters)
                return path;
        }
        return "none";
    }

private:
    Process master_{actor("calls 7 1 tick touch up await go skip 10 tick calls 3 1 tick touch gone "
                          "await again tick calls 1000 5000")};
};

} // namespace

TEST(an_exit_that_cannot_wait_for_its_tick_says_that_calls_are_missing) {
    act("calls 500 1 flush hold-in rename await held calls 130 1", ticking);
    ASSERT_TEXT(states(), "exited");
    ck_assert_uint_eq(total_calls(), 500);
    expect_missing_calls("at least 1 run ended unable to publish");
}

TEST(so_does_one_whose_first_tick_has_yet_to_take_its_lock) {
    const Process master(actor("calls 1 1 tick touch up await never"));
    await_file("up");
    act("hold-in flock calls 10 1 await held", ticking);
    ASSERT_TEXT(states(), "live");
    expect_missing_calls("at least 1 run ended unable to publish");
}

TEST(a_stop_does_not_use_up_the_time_that_an_exit_waits_for_its_tick) {
    act("calls 500 1 flush stall-in rename await held calls 130 1", ticking);
    ASSERT_TEXT(states(), "exited");
    expect_whole(630);
}

TEST(stuck_lines_go_on_while_the_publish_directory_hangs) {
    const Process daemon(
        actor("hold-in rename calls 1 1 await held open await never", ticking + "; stuck=20ms"));
    ck_assert(eventually([&] { return lines_of(daemon.err()).size() >= 3; }));
    ASSERT_CONTAINS(lines_of(daemon.err()).at(2), "Still running in open");
}

TEST(workers_that_meet_a_full_disk_are_missed_also_after_compaction) {
    for (const char *fill :
         {"head -c 1M /dev/zero >pub/filler0", "for i in $(seq 64); do touch pub/filler$i; done"}) {
        const Outcome outcome = shell_with_private_shm(
            "mkdir -p pub; mount -t tmpfs -o size=256k,nr_inodes=64 none pub; actor=" + actor_path +
            "\nfill() { " + fill + R"sh(; }
            export LATMET='log=none; monitor=off; publish=pub'
            rm -f up end; $actor calls 1 1 tick touch up await end &
            until test -e up; do sleep 0.01; done; rm pub/*/*.moment
            fill 2>/dev/null || true; $actor workers 3 1 calls 100 1; rm pub/filler*
            latmet report pub 2>&1 | grep -c 'unable to publish'
            $actor workers 10 1 calls 1 1; touch end; wait; ls pub/*/ | grep -c '^gap\|\.0\.' || true
            latmet report pub 2>&1 | grep -c 'unable to publish'
            latmet export --format prometheus pub | grep ^latmet_failures_total)sh");
        ASSERT_TEXT(outcome.out, "1\n0\n1\nlatmet_failures_total{daemon=\"actor\"} 1\n");
    }
}

TEST(files_that_cannot_be_read_for_a_while_are_kept) {
    const Staged service;
    const std::string epoch = the_service().total.source.run;
    act("cannot-open .past workers 9 1 calls 1 1", "log=none");
    act("cannot-open .share workers 9 1 calls 1 1", "log=none");
    act("workers 2 1 calls 1 1");
    expect_whole(117);
    ASSERT_TEXT(the_service().total.source.run, epoch);
    ck_assert_uint_lt(service_files(".share").size(), 8);
}

TEST(a_removed_file_starts_a_new_epoch_in_which_rules_work) {
    for (const std::string ending : {".share", ".past", ".start"}) {
        Staged service;
        const std::string epoch = the_service().total.source.run;
        fs::remove(ending == ".share" ? service.shard(false) : service_files(ending).at(0));
        expect_missing_calls(ending + " has been removed");
        service.tick();
        ck_assert(the_service().total.source.run != epoch);
        ck_assert_uint_eq(total_calls(), 3);
        expect_missing_calls("some of its files were removed, so its totals began again");
        Process set({BUILD_ROOT "/src/tool/latmet", "set", "pub/actor", "call:limit=1ms"});
        await_file(service_directory + "/rules");
        ASSERT_CONTAINS(service.finish(), ending + ": something has removed it");
        ck_assert_uint_eq(the_service().total.timers.at(0).totals.slow_count, 1000);
        output_of({"rm", "-r", "pub", "up", "go", "gone", "again"});
    }
}

TEST(a_live_run_writes_its_removed_shard_again) {
    const Staged service;
    const std::string epoch = the_service().total.source.run;
    fs::remove(service.shard(true));
    ck_assert(the_service().is_incomplete);
    act("workers 9 1 calls 1 1");
    service.tick();
    expect_whole(109);
    ASSERT_TEXT(the_service().total.source.run, epoch);
}

TEST(a_run_that_finds_its_directory_wiped_says_so_even_if_another_was_first) {
    const Staged service;
    fs::remove_all("pub");
    act("calls 1 1 tick crash");
    service.tick();
    expect_missing_calls("some of its files were removed");
}

TEST(systemd_tmpfiles_removes_no_file_of_a_service) {
    require_program("systemd-tmpfiles");
    const Staged service;
    write_file("pub/other", "");
    const std::vector<std::string> before = files_in(service_directory);
    output_of({"systemd-tmpfiles", "--clean", "-"}, "e " + scratch_directory() + "/pub - - - 0\n");
    ck_assert(!fs::exists("pub/other"));
    ck_assert(files_in(service_directory) == before);
    ASSERT_TEXT(states(), "live");
}

TEST(a_daemon_that_takes_on_a_user_for_each_request_has_one_total_that_never_falls) {
    require_root();
    fs::create_directory("pub");
    ck_assert_int_eq(chmod("pub", 01777), 0);
    Process daemon(actor("serve-users end", ticking));
    uint64_t last = 0;
    for (int rise = 0; rise < 3; rise++) {
        const uint64_t before = last;
        ck_assert(eventually([&] { return (last = total_calls()) != before; }));
        ck_assert_uint_gt(last, before);
    }
    write_file("end", "");
    const Outcome outcome = daemon.wait();
    ck_assert_uint_le(lines_of(outcome.err).size(), 1);
    expect_whole(std::stoull(outcome.out));
    ck_assert(run_files_in("pub").empty() && files_in("pub").size() == 1);
}

TEST(a_service_that_cannot_be_read_does_not_hide_the_others) {
    act("calls 1 1");
    write_file("pub/other.0.service", "");
    ASSERT_CONTAINS(warnings(), "other.0.service: Not a directory");
    ASSERT_CONTAINS(test::latmet({"report", "pub"}).out, "call");
    ck_assert_int_eq(test::latmet({"report", "pub/other"}).status, 2);
}

TEST(a_umask_that_spoils_a_directory_does_no_lasting_harm) {
    ASSERT_CONTAINS(act("umask 127 calls 1 1 tick umask 18 tick"), "Permission denied");
    expect_whole(1);
    ck_assert((fs::status(service_directory).permissions() & fs::perms::owner_exec) !=
              fs::perms::none);
}
