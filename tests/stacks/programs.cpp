// Runs stalling.c, a whole program with the shared library, through what a daemon does to itself.
#include "stacks/subjects.hpp"

#include <filesystem>
#include <sys/stat.h>

using namespace test;

namespace {

using Steps = std::vector<std::string>;

// Returns what the program printed. It must succeed.
std::string output_after(const Steps &steps, const std::string &path = "-",
                         const std::string &program = built_file("stalling"),
                         const std::string &variable = "LATMET=") {
    require_blocked_stacks();
    Command command{"env", variable, program, path};
    command.insert(command.end(), steps.begin(), steps.end());
    const Outcome outcome = run(command);
    ck_assert_msg(outcome.status == 0, "status %d after\n%.1500s%.1500s", outcome.status,
                  outcome.out.c_str(), outcome.err.c_str());
    return outcome.out;
}

std::vector<std::string> lines_with(const std::string &output, const std::string &part) {
    std::vector<std::string> lines = lines_of(output);
    std::erase_if(lines,
                  [&](const std::string &line) { return line.find(part) == std::string::npos; });
    return lines;
}

std::string first_stuck_line(const std::string &output) {
    ASSERT_CONTAINS(output, "Still running");
    return lines_with(output, "Still running").front();
}

void expect_stall_named(const std::string &output) {
    ASSERT_TEXT(frames_between(stack_on(first_stuck_line(output)), "look_up", "save_state"),
                "look_up < save_state");
}

void expect_one_line_and_no_stacks(const std::string &output, const std::string &reason) {
    ASSERT_CONTAINS(output, reason);
    ck_assert_msg(lines_with(output, "latmet:").size() == 1, "%.2000s", output.c_str());
    ASSERT_CONTAINS(output, "Still running");
    ASSERT_CONTAINS(output, "processing time from save_state");
    ASSERT_LACKS(output, " stack=");
}

void require_root() {
    if (geteuid() != 0)
        skip("it needs root");
}

} // namespace

TEST(one_timer_and_the_setting_name_the_function_that_stalled) {
    const std::string output =
        output_after({"stall"}, "-", built_file("stalling"), "LATMET=stack=on");
    expect_stall_named(output);
    ASSERT_CONTAINS(first_stuck_line(output), "main\"");
}

TEST(libdw_is_loaded_only_for_the_setting) {
    const std::string output = output_after({"cause=on", "stall", "libdw?"});
    ASSERT_CONTAINS(output, "libdw is not loaded");
    ASSERT_LACKS(output, "stack");
    ASSERT_CONTAINS(output_after({"stack=on", "libdw?"}), "libdw is loaded");
}

TEST(a_stripped_program_has_its_file_and_offsets) {
    require_program("strip");
    const std::string file = scratch_directory() + "/stripped";
    output_of({"strip", "-o", file, built_file("stalling")});
    const std::string stack = stack_on(first_stuck_line(
        output_after({"stack=on", "stall"}, "-", file, "LD_LIBRARY_PATH=" BUILD_ROOT "/src")));
    const size_t at = stack.rfind(file + "+0x");
    ck_assert_msg(at != std::string::npos, "%s", stack.c_str());
    ASSERT_CONTAINS(output_of({"addr2line", "-f", "-i", "-e", built_file("stalling"),
                               stack.substr(at + file.size() + 1)}),
                    "main\n");
}

TEST(a_program_that_was_replaced_on_disk_keeps_its_own_names) {
    const std::string file = scratch_directory() + "/program";
    std::filesystem::copy_file(built_file("stalling"), file);
    std::filesystem::copy_file(built_file("stalling-renamed"), "replacement");
    expect_stall_named(output_after({"stack=on", "replace", "stall"}, file, file,
                                    "LD_LIBRARY_PATH=" BUILD_ROOT "/src"));
}

TEST(a_static_program_says_once_why_it_has_no_stacks) {
    skip_if_instrumented("cannot run a static program");
    expect_one_line_and_no_stacks(output_after({"stack=all", "stall", "stack=on", "stall"}, "-",
                                               built_file("stalling-static")),
                                  "the program is static");
}

TEST(a_program_without_libdw_says_once_why_it_has_no_stacks) {
    const auto expect_none = [] {
        expect_one_line_and_no_stacks(output_after({"stack=all", "stall", "stack=on", "stall"}, "-",
                                                   built_file("stalling"),
                                                   "LD_LIBRARY_PATH=" + scratch_directory()),
                                      "libdw.so.1 cannot be loaded");
    };
    write_file("libdw.so.1", "dlopen fails on this");
    expect_none();
    // This one loads, but lacks functions, as an old libdw does.
    write_file("libdw.so.1", read_file(shapes_file("optimised")));
    expect_none();
}

TEST(libdw_is_never_loaded_after_chroot) {
    require_root();
    skip_if_instrumented("needs /proc");
    expect_one_line_and_no_stacks(output_after({"chroot", "stack=on", "stall"}), "after chroot");
}

TEST(after_setuid_one_line_gives_the_remedy_which_works) {
    require_root();
    skip_if_instrumented("needs its own /proc");
    expect_one_line_and_no_stacks(output_after({"stack=on", "setuid", "stall", "stall"}),
                                  "PR_SET_DUMPABLE");
    ASSERT_CONTAINS(output_after({"stack=on", "setuid", "dumpable", "stall"}), " stack=\"read < ");
}

TEST(a_host_stuck_in_malloc_gets_its_line_and_can_fork_and_exit) {
    skip_if_instrumented("has its own malloc");
    ASSERT_CONTAINS(output_after({"stack=all", "malloc", "fork"}), "Still running in stalled");
}

TEST(a_host_stuck_in_stdio_gets_its_stack) {
    // glibc's own fork and exit would wait for that lock.
    ASSERT_CONTAINS(stack_on(first_stuck_line(output_after({"stack=all", "stdio", "_exit"}))),
                    "stall_in_stdio");
}

TEST(a_host_stuck_in_dlopen_gets_its_stack) {
    skip_if_instrumented("may need the loader's lock");
    ck_assert_int_eq(mkfifo("fifo", 0600), 0);
    const std::string output =
        output_after({"stack=all", "settle", "dlopen", "fork", "_exit"}, "./fifo");
    ASSERT_CONTAINS(stack_on(first_stuck_line(output)), " < dlopen < ");
}

TEST(a_host_goes_on_loading_and_unloading_a_library) {
    require_running_stacks();
    const std::string output =
        output_after({"stack=all; stuck=5ms", "dlclose", "_exit"}, shapes_file("optimised"));
    ASSERT_CONTAINS(output, " < load_and_unload");
}

TEST(a_fork_child_has_stacks_of_its_own) {
    skip_unless_child_can_start_threads();
    const std::string output = output_after({"stack=all", "stall", "stall-in-child"});
    ck_assert_msg(!lines_with(output, "look_up < save_state < stall_anew").empty(), "%.2000s",
                  output.c_str());
}

TEST(a_child_that_is_forked_while_libdw_loads_says_so) {
    skip_if_instrumented("may need the loader's lock");
    ck_assert_int_eq(mkfifo("libdw.so.1", 0600), 0);
    ASSERT_CONTAINS(output_after({"slow-load", "stall-in-child", "_exit"}, "libdw.so.1",
                                 built_file("stalling"), "LD_LIBRARY_PATH=" + scratch_directory()),
                    "forked while its parent was loading libdw");
}

TEST(a_host_forks_and_exits_while_it_is_sampled) {
    require_running_stacks();
    Steps steps{"stack=all; stuck=1ms; period=1ms", "spinning", "spinning"};
    steps.insert(steps.end(), 30, "fork");
    std::string outputs;
    for (int i = 0; i < 5; i++)
        outputs += output_after(steps);
    ASSERT_CONTAINS(outputs, " stack=\"spin_in_calls");
}

TEST(a_new_program_inherits_no_descriptor) {
    const auto descriptors = [](const char *setting) {
        std::string numbers;
        for (const std::string &line :
             lines_of(output_after({setting, "stall", "spinning", "exec"})))
            numbers += line.size() < 4 ? line + " " : "";
        return numbers;
    };
    ASSERT_CONTAINS(descriptors("stack=off"), " 2 ");
    ASSERT_TEXT(descriptors("stack=all"), descriptors("stack=off"));
}

TEST(the_unwinder_does_not_keep_a_process_alive) {
    skip_if_instrumented("may have a thread of its own");
    expect_stall_named(output_after({"stack=all", "stall", "pthread_exit"}));
}
