#include "log/sink.hpp"

#include "format/numbers.hpp"
#include "os/files.hpp"
#include "os/health.hpp"

#include <syslog.h>
#include <unistd.h>

namespace latmet::log {
namespace {

using settings::LogTarget;

// A slow logger that times itself would otherwise feed itself lines for ever.
constexpr uint32_t max_echo = 1;

constexpr pthread_t nobody{};

constinit os::Atomic<LogTarget> target{LogTarget::syslog};
constinit os::Versioned<2> logger_and_arg;
constinit os::Lock changing_logger;
constinit os::Atomic<bool> delegated;
// Set in a child that may have inherited the sink's locks held.
constinit os::Atomic<bool> muted;

constinit thread_local bool kept_out;

// `holder` and `pauses` are each set before the other is read, in one total order: so either the
// holder sees the pause and leaves, or whoever pauses sees the holder and waits.
constinit os::Atomic<pthread_t> holder;
constinit os::Atomic<uint32_t> pauses;
constinit os::Event sink_left;

// Odd while a line is being written.
constinit os::Atomic<uint64_t> write_steps;
constinit os::Atomic<uint64_t> step_that_outlasted_a_fork;
constinit QueuedLine current{}; // the holder's

bool is_held_here() {
    return holder.load_relaxed() == pthread_self();
}

void leave() {
    holder.exchange(nobody);
    sink_left.signal();
}

bool wait_until_free(uint64_t deadline_ns) {
    return is_held_here() ||
           sink_left.wait_until(deadline_ns, [] { return holder.load_seq_cst() == nobody; });
}

void fill_in_began(QueuedLine &line) {
    const auto seconds = static_cast<time_t>(line.header.began_wall_ns / second);
    tm local{};
    localtime_r(&seconds, &local);
    const auto two_digits = [](int value) {
        return format::Whole{static_cast<uint64_t>(value), 2};
    };
    format::Output out({line.text + line.header.began_offset, Text("HH:MM:SS.mmm").size});
    out << two_digits(local.tm_hour) << ':' << two_digits(local.tm_min) << ':'
        << two_digits(local.tm_sec) << '.'
        << format::Whole{line.header.began_wall_ns / millisecond % 1000, 3};
}

void write_line(QueuedLine &line) {
    const LogTarget where = target.load_relaxed();
    os::Versioned<2>::Words logger;
    if (where == LogTarget::none || !logger_and_arg.read(logger))
        return;
    if (line.header.began_offset != 0)
        fill_in_began(line);
    line.text[line.header.size] = '\0';
    if (logger[0] != 0) {
        os::pointer_in<Logger>(logger[0])(line.header.priority, line.text,
                                          os::pointer_in<void>(logger[1]));
    } else if (where == LogTarget::syslog) {
        // LOG_PERROR makes syslog write to standard error too, which may be closed or full.
        os::NoWriteSignals no_signals;
        syslog(line.header.priority, "%s", line.text);
        no_signals.absorb(EPIPE);
        no_signals.absorb(EFBIG);
    } else {
        int descriptor = STDERR_FILENO;
        line.text[line.header.size] = '\n';
        if (os::write_all(line.text, line.header.size + size_t{1}, &descriptor) != 0)
            os::health.lines_dropped.add_fetch(1);
    }
}

} // namespace

void set_target(LogTarget new_target) {
    target.store_relaxed(new_target);
}

int set_logger(Logger *logger, void *arg) {
    pauses.add_fetch(1);
    const bool free = wait_until_free(os::monotonic_ns() + sink_patience_ns);
    if (free) {
        const os::LockGuard guard(changing_logger);
        logger_and_arg.write({os::word_of(logger), os::word_of(arg)});
    }
    pauses.sub_fetch(1);
    flush();
    return free ? 0 : -EBUSY;
}

void retire_logger() {
    const os::LockGuard guard(changing_logger);
    logger_and_arg.write({0, 0});
}

void post(const LineHeader &header, Text text) {
    if (target.load_relaxed() == LogTarget::none)
        return;
    LineHeader queued = header;
    queued.echo = is_held_here() ? current.header.echo + 1 : 0;
    if (muted.load_relaxed() || queued.echo > max_echo || !push(queued, text))
        os::health.lines_dropped.add_fetch(1);
}

void flush() {
    if (queued_lines() == 0)
        return;
    if (delegated.load_seq_cst() || kept_out)
        lines_waiting.signal();
    else
        write_queued_lines(sink_patience_ns);
}

void keep_this_thread_out() {
    kept_out = true;
}

void delegate_writing(bool wanted) {
    delegated.exchange(wanted);
}

void write_queued_lines(uint64_t patience_ns) {
    const os::Undisturbed undisturbed;
    uint64_t deadline_ns = never;
    const auto may_write = [&] {
        return pauses.load_seq_cst() == 0 && os::monotonic_ns() < deadline_ns;
    };
    // Looking again after leaving catches a line whose poster found the sink held.
    while (queued_lines() != 0 && may_write() && holder.compare_exchange(nobody, pthread_self())) {
        while (may_write() && pop(current)) {
            write_steps.add_fetch(1);
            write_line(current);
            write_steps.add_fetch(1);
            // From the first line's end, so that a sink which was blocked gets to catch up.
            deadline_ns = lesser(deadline_ns, saturating_add(os::monotonic_ns(), patience_ns));
        }
        leave();
    }
}

void wait_for_sink(uint64_t deadline_ns) {
    wait_until_free(deadline_ns);
}

void let_go_of_sink() {
    if (!is_held_here())
        return;
    write_steps.add_fetch(write_steps.load_relaxed() % 2);
    leave();
}

void before_fork() {
    pauses.add_fetch(1);
    // A sink that is blocked for good costs the host one wait, not one at every fork.
    const uint64_t step = write_steps.load_seq_cst();
    if (step % 2 != 0 && step == step_that_outlasted_a_fork.load_relaxed())
        return;
    if (!wait_until_free(os::monotonic_ns() + sink_patience_ns))
        step_that_outlasted_a_fork.store_relaxed(write_steps.load_relaxed());
}

void after_fork_in_parent() {
    pauses.sub_fetch(1);
    lines_waiting.signal();
}

void after_fork_in_child() {
    if (!is_held_here()) {
        if (write_steps.load_relaxed() % 2 != 0)
            muted.store_relaxed(true);
        write_steps.store_relaxed(0);
        holder.store_relaxed(nobody);
    }
    step_that_outlasted_a_fork.store_relaxed(0);
    pauses.store_relaxed(0);
    delegated.store_relaxed(false);
    forget_queued_lines();
}

} // namespace latmet::log
