// What stack=on and stack=all do to a host's signals, waits and stacks.
#include "os/threads.hpp"
#include "stacks/subjects.hpp"

#include <csignal>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <ucontext.h>

using namespace test;
namespace os = latmet::os;

extern "C" [[gnu::noinline]] void compute_for(uint64_t ns) {
    const uint64_t end_ns = os::monotonic_ns() + ns;
    for (volatile int i = 0; i % 1000 != 0 || os::monotonic_ns() < end_ns;)
        i = i + 1;
}

namespace {

stack_t own_signal_stack() {
    stack_t stack{};
    sigaltstack(nullptr, &stack);
    return stack;
}

// Whether the kernel has put a signal's frame on this thread's alternate stack since the last call.
bool was_signalled() {
    static const char blank[256] = {};
    const stack_t stack = own_signal_stack();
    if ((stack.ss_flags & SS_DISABLE) != 0)
        return false;
    char *top = static_cast<char *>(stack.ss_sp) + stack.ss_size - sizeof blank;
    const bool is_written = memcmp(top, blank, sizeof blank) != 0;
    memset(top, 0, sizeof blank);
    return is_written;
}

// Computes and waits in turn. Any signal that has a handler would end each of these waits.
class MixedWork {
public:
    MixedWork() {
        const timeval timeout{0, 1000};
        ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets_), 0);
        ck_assert_int_eq(setsockopt(sockets_[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout),
                         0);
    }

    void run() {
        const timespec nap{0, 50 * us};
        epoll_event event{};
        pollfd input{sockets_[0], POLLIN, 0};
        char byte = 0;
        // Many short sleeps make it likely that the timer fires just as one begins.
        for (int i = 0; i < 40; i++)
            compute_then_wait(100 * us, 50 * us, [&] { return nanosleep(&nap, nullptr) == 0; });
        compute_then_wait(3 * ms, ms, [&] { return epoll_wait(epoll_, &event, 1, 1) == 0; });
        compute_then_wait(3 * ms, ms, [&] { return poll(&input, 1, 1) == 0; });
        // The kernel counts this timeout in ticks, so it has no least length.
        compute_then_wait(3 * ms, 0,
                          [&] { return read(sockets_[0], &byte, 1) < 0 && errno == EAGAIN; });
    }

    std::atomic<int> disturbances{0};
    std::atomic<long> samples{0};

private:
    template <class Wait>
    void compute_then_wait(uint64_t compute_ns, uint64_t wait_ns, Wait times_out) {
        errno = EDOM;
        compute_for(compute_ns);
        const uint64_t began_ns = os::monotonic_ns();
        if (errno != EDOM || !times_out() || os::monotonic_ns() - began_ns < wait_ns)
            disturbances++;
        samples += was_signalled() ? 1 : 0;
    }

    int sockets_[2] = {-1, -1};
    int epoll_ = epoll_create1(0);
};

sighandler_t handler_of(int signal) {
    struct sigaction action = {};
    sigaction(signal, nullptr, &action);
    return action.sa_handler;
}

std::atomic<int> signals_handled;

void count_signal(int /*signal*/) {
    signals_handled++;
}

void block(std::initializer_list<int> signals) {
    sigset_t set;
    sigemptyset(&set);
    for (const int signal : signals)
        sigaddset(&set, signal);
    pthread_sigmask(SIG_BLOCK, &set, nullptr);
}

// Computes in timed calls until `is_done`. It looks only between calls.
void compute_until(const std::function<bool()> &is_done) {
    ck_assert(eventually([&] {
        {
            LATMET_SCOPE("computing");
            compute_for(50 * ms);
        }
        return is_done();
    }));
}

void compute_until_sampled() {
    compute_until([] { return !logged(" stack=\"compute_for < ").empty(); });
}

void expect_no_signal_pending() {
    sigset_t pending;
    sigpending(&pending);
    ck_assert(!sigismember(&pending, SIGURG) && !sigismember(&pending, SIGWINCH));
}

void expect_one_line_and_only_blocked_stacks() {
    const std::string trouble = "handles, ignores or blocks both SIGURG and SIGWINCH";
    compute_until(
        [&] { return !logged(trouble).empty() && logged("running in computing").size() > 3; });
    const Shapes shapes(shapes_file("optimised"));
    const Subject subject(shapes, "plain", Doing::waiting, "waiting");
    ASSERT_CONTAINS(await_line("running in waiting"), "inner < middle < plain");
    ck_assert_uint_eq(logged(trouble).size(), 1);
    ck_assert_uint_eq(logged("compute_for").size(), 0);
}

} // namespace

// The release step sets LATMET_TEST_STACKS=10000.
TEST(no_wait_ends_early_through_many_stacks) {
    require_running_stacks();
    const char *asked = getenv("LATMET_TEST_STACKS");
    const long wanted = asked != nullptr ? std::stol(asked) : is_instrumented() ? 30 : 300;
    watch_with("stack=all; stuck=off; limit=10ms");
    MixedWork work;
    {
        const Repeaters threads(8, [&] {
            LATMET_SCOPE("mixed");
            for (int i = 0; i < 4; i++)
                work.run();
        });
        for (long seen = 0; seen < wanted; seen = work.samples) {
            usleep(100000);
            ck_assert(eventually([&] { return work.samples > seen; }));
        }
        await_line(" stack=\"compute_for < ");
    }
    ck_assert_int_eq(work.disturbances, 0);
}

TEST(that_work_does_notice_an_ordinary_signal) {
    signal(SIGUSR1, count_signal);
    MixedWork work;
    std::atomic<bool> is_done{false};
    const Threads worker(1, [&] {
        while (!is_done)
            work.run();
    });
    ck_assert(eventually([&] {
        pthread_kill(worker.first(), SIGUSR1);
        return work.disturbances > 0;
    }));
    is_done = true;
}

TEST(on_sends_no_signal_and_installs_no_handler_or_signal_stack) {
    require_blocked_stacks();
    const stack_t before = own_signal_stack();
    watch_with("stack=on");
    const Shapes shapes(shapes_file("optimised"));
    const Subject subject(shapes, "plain", Doing::waiting, "waiting");
    ASSERT_CONTAINS(await_line("running in waiting"), "inner < middle < plain");
    // This thread runs in a stuck call, and watches for a handler meanwhile.
    LATMET_SCOPE("computing");
    for (const uint64_t end_ns = os::monotonic_ns() + 300 * ms; os::monotonic_ns() < end_ns;) {
        if (handler_of(SIGURG) != SIG_DFL || handler_of(SIGWINCH) != SIG_DFL)
            ck_abort_msg("a handler was installed");
    }
    ck_assert_ptr_eq(own_signal_stack().ss_sp, before.ss_sp);
    ASSERT_TEXT(read_file_or_empty("/proc/self/timers"), "");
}

TEST(all_leaves_no_handler_or_timer_between_stacks) {
    require_running_stacks();
    watch_with("stack=all");
    compute_until_sampled();
    ck_assert(eventually([] {
        return handler_of(SIGURG) == SIG_DFL && read_file_or_empty("/proc/self/timers").empty();
    }));
}

TEST(a_host_that_handles_sigurg_keeps_its_handler_and_gets_no_signal) {
    require_running_stacks();
    signal(SIGURG, count_signal);
    watch_with("stack=all");
    compute_until_sampled();
    ck_assert(handler_of(SIGURG) == count_signal);
    ck_assert_int_eq(signals_handled, 0);
}

TEST(a_host_that_blocks_sigurg_finds_none_pending) {
    require_running_stacks();
    block({SIGURG});
    watch_with("stack=all");
    compute_until_sampled();
    expect_no_signal_pending();
}

TEST(a_host_that_handles_both_signals_is_told_once) {
    require_running_stacks();
    require_blocked_stacks();
    signal(SIGURG, count_signal);
    signal(SIGWINCH, count_signal);
    watch_with("stack=all");
    expect_one_line_and_only_blocked_stacks();
    ck_assert_int_eq(signals_handled, 0);
}

TEST(a_host_that_blocks_both_signals_is_told_once) {
    require_running_stacks();
    require_blocked_stacks();
    block({SIGURG, SIGWINCH});
    watch_with("stack=all");
    expect_one_line_and_only_blocked_stacks();
    expect_no_signal_pending();
}

TEST(a_hosts_own_signal_stack_is_used_and_kept) {
    require_running_stacks();
    static char memory[128 * 1024];
    const stack_t before = own_signal_stack();
    stack_t own{};
    own.ss_sp = memory;
    own.ss_size = sizeof memory;
    ck_assert_int_eq(sigaltstack(&own, nullptr), 0);
    watch_with("stack=all");
    compute_until_sampled();
    ck_assert_ptr_eq(own_signal_stack().ss_sp, memory);
    sigaltstack(&before, nullptr);
}

TEST(a_sample_writes_nothing_on_a_fibers_small_stack) {
    require_running_stacks();
    if (under_asan)
        skip("AddressSanitizer needs more than 4 KiB of stack");
    watch_with("stack=all");
    const Shapes shapes(shapes_file("optimised"));
    constexpr size_t size = 4096;
    constexpr size_t unused = size - 512;
    std::vector<char> stack(size, 'x');
    ucontext_t fiber;
    ucontext_t scheduler;
    getcontext(&fiber);
    fiber.uc_stack = {stack.data(), 0, size};
    fiber.uc_link = &scheduler;
    makecontext(&fiber, shapes.find<void()>("plain"), 1, -1);
    std::string line;
    {
        const Threads stopper(1, [&] {
            line = await_line(" stack=\"inner");
            *shapes.find<std::atomic<int>>("keeps_spinning") = 0;
        });
        LATMET_SCOPE("scheduler");
        swapcontext(&scheduler, &fiber);
    }
    ASSERT_CONTAINS(line, "inner < middle < plain");
    ASSERT_TEXT(std::string(stack.data(), unused), std::string(unused, 'x'));
}

TEST(threads_that_come_and_go_share_their_signal_stacks) {
    require_running_stacks();
    skip_if_instrumented("has signal stacks of its own");
    watch_with("stack=all");
    void *first = nullptr;
    for (int i = 0; i < 100; i++) {
        const Threads thread(1, [&] {
            LATMET_SCOPE("short");
            first = first != nullptr ? first : own_signal_stack().ss_sp;
            ck_assert(first != nullptr && own_signal_stack().ss_sp == first);
        });
    }
}
