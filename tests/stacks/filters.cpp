// Takes stacks under a seccomp filter.
#include "host/filters.hpp"

#include "stacks/subjects.hpp"

#include <algorithm>
#include <fcntl.h>

using namespace test;

#if defined(__x86_64__) || defined(__aarch64__)

namespace {

std::atomic<int> stuck_lines;
std::atomic<bool> has_blocked_stack;
std::atomic<bool> has_running_stack;

// Check's own assertions make system calls, so a filtered child only exits with a status.
void note_line(int /*priority*/, const char *line, void * /*nothing*/) {
    stuck_lines += strstr(line, "Still running") != nullptr ? 1 : 0;
    if (strstr(line, " stack=") != nullptr)
        (strstr(line, "running in waiting") != nullptr ? has_blocked_stack : has_running_stack) =
            true;
}

// Blocks and runs in stuck calls until `is_done`, and then exits.
[[noreturn]] void stall_until(const char *settings, const std::function<bool()> &is_done) {
    latmet_set_logger(note_line, nullptr);
    latmet_configure("monitor=on; stuck=10ms; period=5ms; burst=1000000");
    latmet_configure(settings);
    while (!is_done()) {
        {
            LATMET_SCOPE("waiting");
            latmet::os::Event().wait(0, latmet::os::monotonic_ns() + 30 * ms);
        }
        LATMET_SCOPE("computing");
        spin_for(30 * ms);
    }
    exit(EXIT_SUCCESS);
}

int status_of_stalls(const Calls &allowed, const char *settings, bool wants_running) {
    return status_with_only(
        timing + allowed, [] {},
        [&] {
            stall_until(settings, [&] {
                return has_blocked_stack &&
                       (wants_running ? has_running_stack.load() : stuck_lines > 6);
            });
        });
}

} // namespace

TEST(system_calls_of_stack_on) {
    require_blocked_stacks();
    ck_assert_int_eq(status_of_stalls(monitor + local_time, "stack=on", false), killed_by_filter);
    ck_assert_int_eq(status_of_stalls(blocked_stacks, "stack=on", false), 0);
}

TEST(system_calls_of_stack_all) {
    require_blocked_stacks();
    require_running_stacks();
    ck_assert_int_eq(status_of_stalls(blocked_stacks, "stack=all", true), killed_by_filter);
    ck_assert_int_eq(status_of_stalls(running_stacks, "stack=all", true), 0);
}

TEST(latmet_set_cannot_turn_stacks_on_under_a_filter) {
    require_blocked_stacks();
    const std::string tool = BUILD_ROOT "/src/tool/latmet";
    if (access(tool.c_str(), X_OK) != 0)
        skip("the command is not built");
    skip_if_instrumented("makes system calls of its own");
    const pid_t child = start_child([] {
        dup2(creat("output", 0600), STDERR_FILENO);
        filter(timing + local_time + writing + snapshots + publishing + monitor +
                   Calls{SYS_exit_group},
               SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
        latmet_configure(
            "name=filtered; publish=runs; log=stderr; stuck=10ms; period=10ms; burst=1000000");
        for (;;) {
            LATMET_SCOPE("waiting");
            latmet::os::Event().wait(0, latmet::os::monotonic_ns() + 30 * ms);
        }
    });
    const auto count_of = [](const std::string &part) {
        const std::vector<std::string> lines = lines_of(read_file_or_empty("output"));
        return std::ranges::count_if(
            lines, [&](const std::string &line) { return line.find(part) != std::string::npos; });
    };
    ck_assert(eventually([&] { return count_of("Still running") > 0; }));
    output_of({tool, "set", "runs/filtered", "stack=all"});
    ck_assert(eventually([&] { return count_of("under a seccomp filter") > 0; }));
    const auto so_far = count_of("Still running");
    ck_assert(eventually([&] { return count_of("Still running") > so_far + 3; }));
    kill(child, SIGKILL);
    ck_assert_int_eq(wait_for_child(child), 128 + SIGKILL);
    ck_assert_int_eq(count_of("under a seccomp filter"), 1);
    ck_assert_int_eq(count_of(" stack="), 0);
}

TEST(the_host_goes_on_when_a_filter_refuses_any_one_system_call_of_stacks) {
    require_blocked_stacks();
    skip_if_instrumented("makes system calls of its own");
    const Calls calls{SYS_getcwd,       SYS_madvise,      SYS_mprotect,         SYS_mremap,
                      SYS_munlock,      SYS_munmap,       SYS_process_vm_readv, SYS_statx,
                      SYS_uname,        SYS_lseek,        SYS_rt_sigaction,     SYS_sigaltstack,
                      SYS_timer_create, SYS_timer_delete, SYS_timer_settime};
    for (const unsigned call : calls) {
        const int status = status_of_child([&] {
            filter({call}, SECCOMP_RET_ERRNO | EPERM, SECCOMP_RET_ALLOW);
            stall_until("stack=all", [rounds = 0]() mutable { return rounds++ == 3; });
        });
        ck_assert_msg(status == 0, "status %d without system call %u", status, call);
    }
}

#endif
