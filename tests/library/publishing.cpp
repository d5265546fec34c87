// The published files, from this process and from forked daemons that tick by hand.
#include "library/fixture.hpp"
#include "library/published.hpp"
#include "support/build.hpp"
#include "support/process.hpp"

#include <csignal>
#include <filesystem>
#include <sys/stat.h>
#include <unistd.h>

using namespace test;

namespace {

void publish_by_hand() {
    use_fake_clock_and_log("publish=var/runs; monitor=off; name=daemon");
}

template <class Work>
int in_child(Work work) {
    const pid_t child = fork();
    if (child == 0) {
        work();
        _exit(0);
    }
    return wait_for_child(child);
}

} // namespace

TEST(a_tick_publishes_into_a_directory_that_it_makes_and_keeps_no_descriptor) {
    publish_by_hand();
    ck_assert_uint_eq(files_in("var").size(), 0);
    const size_t descriptors = files_in("/proc/self/fd").size();
    ck_assert_int_eq(chdir("/"), 0);
    LATMET_RECORD("call", 1);
    latmet_tick();
    LATMET_RECORD("call", 1);
    latmet_tick();
    const std::string runs = scratch_directory() + "/var/runs";
    ASSERT_CONTAINS(published_in(runs), R"({"path":"call","count":2,)");
    ck_assert_uint_eq(run_files_in(runs).size(), 2);
    ck_assert_uint_eq(files_in("/proc/self/fd").size(), descriptors);
    ASSERT_TEXT(state_of(runs, stems_in(runs).at(0)), "live");
}

TEST(turning_publishing_off_or_moving_it_removes_the_files) {
    publish_by_hand();
    latmet_tick();
    configure("publish=moved");
    latmet_tick();
    ck_assert_uint_eq(run_files_in("var/runs").size(), 0);
    ck_assert_uint_eq(stems_in("moved").size(), 1);
    configure("publish=off");
    ck_assert_uint_eq(run_files_in("moved").size(), 0);
}

TEST(a_name_cannot_lead_out_of_the_directory) {
    publish_by_hand();
    configure("name=../" + std::string(250, '/'));
    latmet_tick();
    ck_assert(stems_in("var/runs").at(0).starts_with("%2e%2e%2f"));
}

TEST(a_clean_exit_removes_the_files_and_a_crash_leaves_the_last_state) {
    publish_by_hand();
    in_child([] {
        latmet_tick();
        exit(stems_in("var/runs").size() == 1 ? 0 : 1);
    });
    ck_assert_uint_eq(run_files_in("var/runs").size(), 0);
    in_child([] {
        LATMET_SCOPE("last words");
        latmet_tick();
        raise(SIGKILL);
    });
    ASSERT_CONTAINS(published_in("var/runs"), "last words");
    ASSERT_TEXT(state_of("var/runs", stems_in("var/runs").at(0)), "dead");
}

TEST(a_child_leaves_its_parents_files_alone) {
    publish_by_hand();
    latmet_tick();
    const std::vector<std::string> before = run_files_in("var/runs");
    ck_assert_int_eq(in_child([] {
                         latmet_tick();
                         exit(stems_in("var/runs").size() == 2 ? 0 : 1);
                     }),
                     0);
    ck_assert(run_files_in("var/runs") == before);
    ASSERT_TEXT(state_of("var/runs", stems_in("var/runs").at(0)), "live");
}

TEST(a_surviving_child_does_not_keep_its_dead_parent_alive) {
    if (emulator() != nullptr)
        skip("qemu-user ignores MADV_DONTFORK");
    publish_by_hand();
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    in_child([&] {
        latmet_tick();
        close(ends[1]);
        char byte;
        if (fork() == 0)
            _exit(static_cast<int>(read(ends[0], &byte, 1)));
    });
    ASSERT_TEXT(state_of("var/runs", stems_in("var/runs").at(0)), "dead");
    close(ends[1]);
}

TEST(a_crash_loop_keeps_the_newest_eight_dead_runs_of_its_own_name) {
    if (emulator() != nullptr)
        skip("qemu-user makes up the process's session, so that each run looks like a successor");
    publish_by_hand();
    in_child([] {
        latmet_configure("name=daemon2");
        latmet_tick();
    });
    for (int run = 10; run < 25; run++) {
        in_child([&] {
            LATMET_COUNT("run" + std::to_string(run), 1);
            latmet_tick();
            usleep(12000); // file times move in steps
        });
    }
    latmet_tick();
    ck_assert_uint_eq(run_files_in("var/runs").size(), size_t{2} * (1 + 8 + 1));
    ASSERT_CONTAINS(published_in("var/runs"), "daemon2");
    ASSERT_CONTAINS(published_in("var/runs"), "run17");
    ASSERT_LACKS(published_in("var/runs"), "run16");
}

TEST(a_held_lock_with_a_stale_snapshot_means_stopped) {
    publish_by_hand();
    latmet_tick();
    const std::string stem = stems_in("var/runs").at(0);
    const std::string file = "var/runs/" + stem + ".json";
    std::filesystem::last_write_time(file, std::filesystem::last_write_time(file) -
                                               std::chrono::minutes(1));
    ASSERT_TEXT(state_of("var/runs", stem, 1 * sec), "stopped");
    ASSERT_TEXT(state_of("var/runs", stem, 60 * sec), "live");
}

TEST(publishing_resumes_after_the_directory_is_removed_or_was_in_the_way) {
    publish_by_hand();
    latmet_tick();
    std::filesystem::remove_all("var");
    latmet_tick();
    ASSERT_TEXT(state_of("var/runs", stems_in("var/runs").at(0)), "live");
    expect_line(LOG_WARNING, "latmet: publishing anew to " + scratch_directory() +
                                 "/var/runs: something has removed this run's files");

    std::filesystem::remove_all("var");
    write_file("var", "");
    latmet_tick();
    LATMET_RECORD("call", 1);
    latmet_tick();
    expect_line(LOG_WARNING, "latmet: cannot publish to " +
                                 std::filesystem::current_path().string() +
                                 "/var/runs: Not a directory");
    expect_no_line();
    unlink("var");
    latmet_tick();
    ASSERT_CONTAINS(published_in("var/runs"), R"({"path":"call","count":1,)");
    ASSERT_CONTAINS(published_in("var/runs"), R"("failures":2,)");
    ASSERT_TEXT(state_of("var/runs", stems_in("var/runs").at(0)), "live");
}
