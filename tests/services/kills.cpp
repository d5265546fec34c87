// Whichever process is killed or stopped at whichever system call, totals never fall and nothing
// counts twice.
#include "services/stage.hpp"

#include <csignal>
#include <filesystem>
#include <sys/wait.h>

using namespace test;
namespace fs = std::filesystem;

namespace {

const std::string start = "at 1700000000 ";

// Eight ended runs, after others that are in the checkpoint. The next to come compacts them.
void prepare_compaction() {
    for (int i = 0; i < 40; i++) {
        act(start + "calls 1 1 tick _exit");
        if (i > 8 && service_files(".share").size() == 8)
            break;
    }
    ck_assert_uint_eq(service_files(".share").size(), 8);
    ck_assert_uint_eq(service_files(".past").size(), 1);
}

// Runs a victim that has 100 calls, each time in a copy of the directory as it is now.
void kill_at_each_step(const std::string &before, const std::string &after) {
    const uint64_t earlier = total_calls();
    fs::rename("pub", "prepared");
    uint64_t last = earlier;
    int step = 0;
    for (int status = 1; status != 0; step++) {
        fs::remove_all("pub");
        fs::copy("prepared", "pub", fs::copy_options::recursive);
        const std::string script = std::string(before)
                                       .append(" kill-at ")
                                       .append(std::to_string(step))
                                       .append(" ")
                                       .append(after);
        status = run(actor(script)).status;
        const uint64_t calls = total_calls();
        ck_assert_msg(calls >= last && (calls == earlier || calls == earlier + 100),
                      "%d calls after step %d", static_cast<int>(calls), step);
        last = calls;
        // Later runs clear up.
        ASSERT_TEXT(act("at 1699999999 skip 31 workers 9 1 calls 1000 1"), "");
        ck_assert_msg(total_calls() == calls + 9000, "a wrong total follows step %d", step);
        ck_assert_uint_le(service_files(".share").size(), 9);
        ck_assert_uint_eq(service_files(".tmp").size() + service_files(".keep").size(), 0);
    }
    ck_assert_uint_eq(last, earlier + 100);
    ck_assert_int_gt(step, 100);
}

// Gives false if it ended instead.
bool has_stopped(const Process &process) {
    siginfo_t info{};
    waitid(P_PID, static_cast<id_t>(process.pid()), &info, WSTOPPED | WEXITED | WNOWAIT);
    return info.si_code == CLD_STOPPED;
}

} // namespace

TEST(a_run_is_killed_at_each_step_of_an_exit_that_compacts_and_makes_a_point) {
    prepare_compaction();
    kill_at_each_step("at 1700000011 calls 100 1", "");
}

TEST(a_run_is_killed_at_each_step_of_its_first_tick_and_its_exit) {
    prepare_compaction();
    kill_at_each_step("at 1700000011 calls 100 1", "tick");
}

TEST(a_run_is_stopped_at_each_step_while_others_compact_and_its_lock_is_removed) {
    const Process master(actor("tick touch up await never"));
    await_file("up");
    uint64_t expected = 0;
    for (int step = 0;; step++) {
        Process victim(actor("calls 100 1 tick calls 10 1 stop-at " + std::to_string(step) +
                                 " tick calls 1 1 tick",
                             "log=none"));
        if (!has_stopped(victim) || step > 60)
            break;
        for (const std::string &name : files_in("pub")) {
            if (name.starts_with("actor." + std::to_string(victim.pid()) + '.') &&
                name.ends_with(".lock"))
                fs::remove("pub/" + name);
        }
        act("workers 18 1 calls 1000 1");
        kill(victim.pid(), SIGCONT);
        victim.wait();
        expected += 18111;
        ck_assert_msg(total_calls() == expected, "%d too many after step %d",
                      static_cast<int>(total_calls() - expected), step);
    }
    ck_assert_uint_gt(expected, uint64_t{30} * 18111);
}

TEST(a_stopped_compactor_is_replaced_and_cannot_undo_the_work_of_the_next) {
    const Process master(actor("tick touch up await never"));
    await_file("up");
    // With the master's own shard, so that the next to come compacts them.
    uint64_t earlier = 0;
    for (; service_files(".share").size() < 9; earlier++)
        act("calls 1 1");
    Process compactor(actor("calls 1000 1 stop-before-new-past"));
    ck_assert(has_stopped(compactor));
    act("skip 11 workers 100 1 calls 1 1");
    ck_assert_uint_le(service_files(".share").size(), 10);
    kill(compactor.pid(), SIGCONT);
    compactor.wait();
    ck_assert_uint_eq(total_calls(), earlier + 1100);
}

TEST(a_reader_never_sees_a_total_fall_while_workers_come_and_go) {
    Process master(actor("workers 600 6 calls 1 1 tick calls 1 1 tick calls 1 1"));
    uint64_t last = 0;
    while (last < 1800) {
        const uint64_t calls = total_calls();
        ck_assert_uint_ge(calls, last);
        last = calls;
    }
    ASSERT_TEXT(master.wait().err, "");
    ck_assert_uint_eq(total_calls(), 1800);
}
