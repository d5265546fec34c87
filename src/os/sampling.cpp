#include "os/sampling.hpp"

#include "os/proc.hpp"
#include "os/signal_stacks.hpp"
#include "os/threads.hpp"

#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

namespace latmet::os {
namespace {

// Both are ignored by default, so one that is still pending at an exec does no harm.
constexpr int sample_signals[] = {SIGURG, SIGWINCH};

struct Sample {
    // The ID of the thread that may take the sample, or one of these.
    enum : uint32_t { idle = 0, copying = UINT32_MAX - 2, copied, spoiled };
    Atomic<uint32_t> state;
    StackCopy *copy = nullptr;
    Event *event = nullptr;
    int timer = 0;
    bool has_timer = false;
};

constinit Sample samples[max_samples];
constinit Atomic<bool> has_sample_handler;

// A runtime such as ThreadSanitizer's puts a signal off, and later calls the handler with a copy of
// the context. The stack has changed by then.
bool is_fresh(const ucontext_t &context) {
    return word_of(&context) - word_of(context.uc_stack.ss_sp) < context.uc_stack.ss_size;
}

// Any other signal of this number is ignored, as it was before there was a handler.
void take_sample_in_handler(int /*signal*/, siginfo_t *info, void *raw_context) {
    const auto number = static_cast<SampleNumber>(info->si_value.sival_int);
    if (info->si_code != SI_TIMER || number >= max_samples)
        return;
    Sample &sample = samples[number];
    if (!sample.state.compare_exchange(thread_id(), Sample::copying))
        return;
    const auto &context = *static_cast<const ucontext_t *>(raw_context);
    Event &event = *sample.event;
    const bool is_usable = is_fresh(context);
    if (is_usable) {
        sample.copy->registers = registers_in(context);
        sample.copy->fill();
    }
    // Release: pairs with end_sample.
    sample.state.store_release(is_usable ? Sample::copied : Sample::spoiled);
    event.signal();
}

bool is_our_action(const struct sigaction &action) {
    return (action.sa_flags & SA_SIGINFO) != 0 && action.sa_sigaction == take_sample_in_handler;
}

bool is_default_action(const struct sigaction &action) {
    return action.sa_handler == SIG_DFL;
}

// The kernel cannot compare and exchange an action. If the host has set one between the test and
// the change, it gets that action back at once.
bool change_action(int signal, bool (*is_expected)(const struct sigaction &),
                   const struct sigaction &wanted) {
    struct sigaction found = {};
    if (sigaction(signal, nullptr, &found) != 0 || !is_expected(found) ||
        sigaction(signal, &wanted, &found) != 0)
        return false;
    if (!is_expected(found))
        sigaction(signal, &found, nullptr);
    return is_expected(found);
}

bool claim_signal(int signal) {
    struct sigaction action = {};
    if (sigaction(signal, nullptr, &action) == 0 && is_our_action(action))
        return true;
    action = {};
    action.sa_sigaction = take_sample_in_handler;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
    // No handler of the host's can then jump out of this one.
    sigfillset(&action.sa_mask);
    if (!change_action(signal, is_default_action, action))
        return false;
    has_sample_handler.store_relaxed(true);
    return true;
}

// The first 31 signals, from the 32nd field of `stat`. See proc(5).
bool read_blocked_signals(uint32_t thread, uint64_t &mask) {
    char buffer[1024];
    const Text text = read_proc({thread, "stat"}, {buffer, sizeof buffer});
    const auto *name_end = static_cast<const char *>(memrchr(text.data, ')', text.size));
    return name_end != nullptr && Fields(text.after(static_cast<size_t>(name_end - text.data) + 1))
                                      .skip(29)
                                      .next_number(mask);
}

// A blocked signal would stay pending, and reach the host's sigwait or end its ppoll. Returns 0 if
// there is none to use.
int choose_signal(uint32_t thread) {
    uint64_t blocked = 0;
    if (!read_blocked_signals(thread, blocked))
        return 0;
    for (const int signal : sample_signals) {
        if ((blocked >> (signal - 1) & 1) == 0 && claim_signal(signal))
            return signal;
    }
    return 0;
}

// Bare system calls, since glibc before 2.34 has these in librt.
bool start_timer(SampleNumber number, uint32_t thread, int signal) {
    constexpr int sigev_thread_id = 4;
    struct {
        sigval value;
        int signal, notify, thread;
        int padding[11];
    } event{{}, signal, sigev_thread_id, static_cast<int>(thread), {}};
    event.value.sival_int = static_cast<int>(number);
    Sample &sample = samples[number];
    const auto clock = static_cast<clockid_t>(~thread << 3 | 6); // as in read_cpu_time
    sample.has_timer = syscall(SYS_timer_create, clock, &event, &sample.timer) == 0;
    // The time must be relative. A timer that is already due when it is set fires at once, wherever
    // the thread is. This one fires at the scheduler's next tick that finds the thread running.
    const long once_after_1_ns[] = {0, 0, 0, 1};
    return sample.has_timer &&
           syscall(SYS_timer_settime, sample.timer, 0, once_after_1_ns, nullptr) == 0;
}

} // namespace

// CONFIG_POSIX_CPU_TIMERS_TASK_WORK is on wherever the architecture has it.
bool kernel_defers_cpu_timers() {
    const KeepErrno errno_kept;
    utsname system{};
    if (uname(&system) != 0)
        return false;
    unsigned version[2] = {};
    const char *next = system.release;
    for (unsigned &part : version) {
        for (; *next >= '0' && *next <= '9'; next++)
            part = part * 10 + static_cast<unsigned>(*next - '0');
        next += *next == '.' ? 1 : 0;
    }
    return version[0] > 5 ||
           (version[0] == 5 && version[1] >= (machine == Machine::x86_64 ? 10 : 16));
}

SampleStart start_sample(SampleNumber number, const SampleRequest &request) {
    const KeepErrno errno_kept;
    if (!has_signal_stack(request.thread))
        return SampleStart::no_signal_stack;
    uint64_t filter = 0;
    if (!request.may_have_filter &&
        (!read_status(request.thread, "Seccomp:", filter) || filter != 0))
        return SampleStart::filtered;
    const int signal = choose_signal(request.thread);
    if (signal == 0)
        return SampleStart::no_signal;
    Sample &sample = samples[number];
    sample.copy = request.copy;
    sample.event = request.copied;
    sample.state.store_release(request.thread); // pairs with the handler
    // A late signal from an earlier timer may have begun to serve this sample.
    const bool is_under_way =
        start_timer(number, request.thread, signal) || end_sample(number) == SampleEnd::busy;
    return is_under_way ? SampleStart::started : SampleStart::no_timer;
}

bool has_sample_arrived(SampleNumber number) {
    return samples[number].state.load_relaxed() > Sample::copying;
}

SampleEnd end_sample(SampleNumber number) {
    const KeepErrno errno_kept;
    Sample &sample = samples[number];
    if (sample.has_timer)
        syscall(SYS_timer_delete, sample.timer);
    sample.has_timer = false;
    const uint32_t state = sample.state.load_acquire();
    if (state == Sample::copying || !sample.state.compare_exchange(state, Sample::idle))
        return SampleEnd::busy;
    return state == Sample::copied ? SampleEnd::copied : SampleEnd::missed;
}

void remove_sample_handlers() {
    if (!has_sample_handler.exchange(false))
        return;
    const KeepErrno errno_kept;
    struct sigaction action = {};
    action.sa_handler = SIG_DFL;
    for (const int signal : sample_signals)
        change_action(signal, is_our_action, action);
}

void forget_samples() {
    remove_sample_handlers();
    for (Sample &sample : samples) {
        sample.state.store_relaxed(Sample::idle);
        sample.has_timer = false;
    }
}

} // namespace latmet::os
