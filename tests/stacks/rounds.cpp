// Tests of src/stacks through its own interface, with no monitor.
#include "os/threads.hpp"
#include "stacks/function_name.hpp"
#include "stacks/libdw.hpp"
#include "stacks/stacks.hpp"
#include "stacks/subjects.hpp"
#include "stacks/unwind.hpp"

#include <filesystem>
#include <list>
#include <mutex>

using namespace test;
using latmet::stacks::Mode;
namespace os = latmet::os;
namespace stacks = latmet::stacks;

namespace {

constexpr bool is_x86 = os::machine == os::Machine::x86_64;

void turn_on(Mode mode) {
    stacks::enable(mode, mode);
    stacks::start_unwinder();
    check_at_end([] { stacks::stop_unwinder(latmet::never); });
}

std::string joined(const stacks::Stack &stack, size_t room = 4000) {
    latmet::format::ShortString<4000> text;
    stack.put_joined(text, room);
    return str(text.text());
}

stacks::Stack take(uint32_t thread, Mode mode = Mode::all) {
    stacks::Round round(os::monotonic_ns() + 10 * sec);
    round.request(thread, 0, mode);
    return round.stack_of(thread);
}

std::string stack_in(const std::string &file, const char *entry, Doing doing) {
    const Shapes shapes(file);
    const Subject subject(shapes, entry, doing);
    return joined(take(subject.id));
}

void expect_frames(const std::string &stack, const std::string &frames) {
    const std::string first = frames.substr(0, frames.find(" < "));
    const std::string last = frames.substr(frames.rfind(" < ") + 3);
    ASSERT_TEXT(frames_between(stack, first, last), frames);
}

void expect_whole(const std::string &stack, const std::string &frames) {
    if (under_asan || under_tsan)
        expect_frames(stack, frames.substr(frames.find("inner")));
    else
        ASSERT_TEXT(stack, frames);
}

std::string plain_name(const std::string &demangled) {
    latmet::format::ShortString<511> name;
    stacks::put_without_parameters(name, demangled.c_str());
    return str(name.text());
}

stacks::Capture capture;
std::atomic<bool> is_captured;

// Keeps only the registers that /proc would give.
void capture_like_proc(int /*signal*/, siginfo_t * /*info*/, void *context) {
    const os::Registers all = os::registers_in(*static_cast<const ucontext_t *>(context));
    capture.copy.registers = {.pc = all.pc, .sp = all.sp};
    capture.copy.fill();
    is_captured = true;
}

std::string stack_from_pc_and_sp(const Subject &subject) {
    struct sigaction action = {};
    action.sa_sigaction = capture_like_proc;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    sigaction(SIGUSR1, &action, nullptr);
    is_captured = false;
    pthread_kill(subject.handle, SIGUSR1);
    wait_for(is_captured);
    const stacks::Stack stack = stacks::unwind(capture);
    stacks::end_session();
    return joined(stack);
}

} // namespace

namespace shop {

template <class T>
struct Queue {
    std::mutex lock;
    [[gnu::noinline]] int operator()(const T & /*item*/) {
        const std::lock_guard guard(lock);
        return 1;
    }
};

} // namespace shop

TEST(a_blocked_thread_has_its_callers_however_the_code_was_built) {
    require_blocked_stacks();
    turn_on(Mode::on);
    for (const char *build : shape_builds) {
        const std::string stack = stack_in(shapes_file(build), "plain", Doing::waiting);
        expect_whole(stack, "read < inner < middle < plain < run_subject");
    }
}

TEST(a_running_thread_has_its_callers_however_the_code_was_built) {
    require_running_stacks();
    turn_on(Mode::all);
    for (const char *build : shape_builds) {
        const std::string stack = stack_in(shapes_file(build), "plain", Doing::spinning);
        expect_whole(stack, "inner < middle < plain < run_subject");
    }
}

TEST(a_running_thread_has_no_stack_with_on) {
    require_stacks();
    turn_on(Mode::on);
    ASSERT_TEXT(stack_in(shapes_file("optimised"), "plain", Doing::spinning), "");
}

// Under an emulator, this is the only test of what a blocked thread's stack needs.
TEST(registers_that_proc_does_not_give_are_worked_out) {
    require_running_stacks();
    stacks::enable(Mode::on, Mode::on);
    for (const char *build : shape_builds) {
        const Shapes shapes(shapes_file(build));
        expect_frames(stack_from_pc_and_sp(Subject(shapes, "plain", Doing::waiting)),
                      "inner < middle < plain");
        expect_frames(stack_from_pc_and_sp(Subject(shapes, "plain", Doing::spinning)),
                      "inner < middle < plain");
        expect_frames(stack_from_pc_and_sp(Subject(shapes, "buffer_by_pointer", Doing::waiting)),
                      "with_buffer < buffer_by_pointer");
        pthread_mutex_lock(shapes.find<pthread_mutex_t>("mutex"));
        const Subject waiter(shapes, "locking", Doing::waiting);
        expect_frames(stack_from_pc_and_sp(waiter), "pthread_mutex_lock < locking < run_subject");
        pthread_mutex_unlock(shapes.find<pthread_mutex_t>("mutex"));
    }
}

TEST(a_stack_goes_on_through_the_vdso) {
    require_running_stacks();
    if (emulator() != nullptr)
        skip("qemu-user has no vDSO");
    turn_on(Mode::all);
    const Shapes shapes(shapes_file("optimised"));
    const Subject subject(shapes, "reading_clock", Doing::spinning);
    std::string stack;
    ck_assert(eventually([&] {
        stack = joined(take(subject.id));
        return stack.starts_with("[vdso]+0x") || stack.starts_with("clock_gettime < clock_gettime");
    }));
    expect_frames(stack, "reading_clock < run_subject");
}

TEST(frames_of_calls_that_have_ended_are_never_shown) {
    require_blocked_stacks();
    turn_on(Mode::on);
    for (const char *build : shape_builds) {
        const std::string file = shapes_file(build);
        expect_frames(stack_in(file, "buffer_by_pointer", Doing::waiting),
                      "with_buffer < buffer_by_pointer");
        if (under_asan || under_tsan)
            continue; // their `read` saves the frame pointer, so nothing is missing
        expect_frames(stack_in(file, "alloca_by_name", Doing::waiting),
                      "with_alloca < alloca_by_name");
        if (is_x86)
            ASSERT_TEXT(stack_in(file, "alloca_by_pointer", Doing::waiting),
                        "read < with_alloca < ...");
    }
}

TEST(an_outer_call_of_a_function_is_not_taken_for_the_inner_one) {
    require_blocked_stacks();
    turn_on(Mode::on);
    for (const char *build : shape_builds)
        ASSERT_LACKS(stack_in(shapes_file(build), "alloca_twice", Doing::waiting),
                     "read < recursing < alloca_twice");
}

TEST(a_stack_stops_at_code_with_no_rule_and_skips_no_function) {
    require_running_stacks();
    if (!is_x86)
        skip("the assembly is for x86-64");
    turn_on(Mode::all);
    ASSERT_TEXT(stack_in(shapes_file("frame-pointers"), "through_assembly", Doing::spinning),
                "inner < no_rule < ...");
}

TEST(a_stack_that_is_too_deep_or_too_large_ends_with_dots) {
    require_running_stacks();
    turn_on(Mode::all);
    std::string deep = "inner";
    for (int i = 0; i < 15; i++)
        deep += " < descend";
    ASSERT_TEXT(stack_in(shapes_file("optimised"), "deep", Doing::spinning), deep + " < ...");
    ASSERT_TEXT(stack_in(shapes_file("optimised"), "huge_frame", Doing::spinning),
                is_x86 ? "inner < middle < huge_frame < ..."
                       : "inner < middle < huge_frame < run_subject < ...");
}

TEST(a_stack_goes_on_through_a_signal_handler) {
    require_blocked_stacks();
    if (!is_x86)
        skip("only on x86-64 does the kernel's frame have a rule");
    turn_on(Mode::on);
    const std::string stack = stack_in(shapes_file("optimised"), "signalled", Doing::waiting);
    expect_frames(stack, "inner < handler");
    ASSERT_CONTAINS(stack, " < signalled < ");
}

TEST(addr2line_takes_the_frames_of_stripped_code) {
    require_blocked_stacks();
    require_program("strip");
    require_program("addr2line");
    turn_on(Mode::on);
    for (const char *build : shape_builds) {
        const std::string file = scratch_directory() + "/" + build + ".so";
        output_of({"strip", "-o", file, shapes_file(build)});
        const std::string stack = stack_in(file, "plain", Doing::waiting);
        std::string names;
        for (size_t at = 0; (at = stack.find(file + "+0x", at)) != std::string::npos;) {
            at += file.size() + 1;
            const std::string found = output_of({"addr2line", "-f", "-e", shapes_file(build),
                                                 stack.substr(at, stack.find(' ', at) - at)});
            names += found.substr(0, found.find('\n')) + " ";
        }
        ASSERT_TEXT(names, "inner middle ");
        ASSERT_CONTAINS(stack, " < plain < ");
    }
}

TEST(a_library_that_was_replaced_on_disk_lends_no_names) {
    require_blocked_stacks();
    turn_on(Mode::on);
    const std::string file = scratch_directory() + "/library.so";
    std::filesystem::copy_file(shapes_file("optimised"), file);
    const Shapes shapes(file);
    std::filesystem::remove(file);
    std::filesystem::copy_file(shapes_file("renamed"), file);
    std::filesystem::copy_file(shapes_file("renamed"), file + " (deleted)");
    const Subject subject(shapes, "plain", Doing::waiting);
    const std::string stack = joined(take(subject.id));
    ASSERT_LACKS(stack, "other");
    ASSERT_CONTAINS(stack, " < " + file + " (deleted)+0x");
    ASSERT_CONTAINS(stack, " < plain < ");
    ASSERT_LACKS(stack, " < ...");
}

TEST(a_library_that_is_loaded_in_anothers_place_has_its_own_names) {
    require_blocked_stacks();
    turn_on(Mode::on);
    for (int i = 0; i < 4; i++) {
        expect_frames(stack_in(shapes_file("optimised"), "plain", Doing::waiting),
                      "inner < middle");
        expect_frames(stack_in(shapes_file("renamed"), "plain", Doing::waiting), "other < middle");
    }
}

TEST(a_cpp_function_is_demangled_without_its_parameters) {
    require_blocked_stacks();
    turn_on(Mode::on);
    shop::Queue<long> queue;
    std::atomic<uint32_t> id{0};
    queue.lock.lock();
    const Threads waiter(1, [&] {
        id = os::thread_id();
        queue(1);
    });
    ck_assert(eventually([&] {
        return id != 0 &&
               joined(take(id)).find(" < shop::Queue<long>::operator() < ") != std::string::npos;
    }));
    queue.lock.unlock();
}

TEST(names_lose_their_return_types_parameters_and_qualifiers) {
    ASSERT_TEXT(plain_name("a::B::f(int, char const*) const &"), "a::B::f");
    ASSERT_TEXT(plain_name("std::vector<int> make<int, 3>(int)"), "make<int, 3>");
    ASSERT_TEXT(plain_name("(anonymous namespace)::f[abi:cxx11](void (*)(int))"),
                "(anonymous namespace)::f");
    ASSERT_TEXT(plain_name("f(int)::{lambda(int)#1}::operator()(int) const"),
                "f::{lambda#1}::operator()");
    ASSERT_TEXT(plain_name("Out& operator<< <int>(Out&, int)"), "operator<< <int>");
    ASSERT_TEXT(plain_name("operator new[](unsigned long)"), "operator new[]");
    ASSERT_TEXT(plain_name("A::operator bool() const"), "A::operator bool");
    ASSERT_TEXT(plain_name("Map<" + std::string(200, 'K') + ">::find(int)"), "Map<...>::find");
}

TEST(outer_frames_that_do_not_fit_give_way_to_dots) {
    require_running_stacks();
    turn_on(Mode::all);
    const Shapes shapes(shapes_file("optimised"));
    const Subject subject(shapes, "plain", Doing::spinning);
    const stacks::Stack stack = take(subject.id);
    ASSERT_TEXT(joined(stack, 20), "inner < middle < ...");
    ASSERT_TEXT(joined(stack, 19), "inner < ...");
    ASSERT_TEXT(joined(stack, 10), "...");
}

TEST(one_round_serves_more_threads_than_it_has_slots) {
    require_blocked_stacks();
    require_running_stacks();
    turn_on(Mode::all);
    const Shapes shapes(shapes_file("frame-pointers"));
    std::list<Subject> subjects;
    for (int i = 0; i < 50; i++) {
        subjects.emplace_back(shapes, "plain", i < 40 ? Doing::waiting : Doing::spinning);
    }
    stacks::Round round(os::monotonic_ns() + 20 * sec);
    for (const Subject &subject : subjects)
        round.request(subject.id, 0, Mode::all);
    for (const Subject &subject : subjects)
        expect_frames(joined(round.stack_of(subject.id)), "inner < middle < plain");
}
