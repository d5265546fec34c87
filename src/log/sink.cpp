#include "log/sink.hpp"

#include "log/stderr_sink.hpp"
#include "log/syslog_sink.hpp"
#include "log/wording.hpp"
#include "os/time.hpp"
#include "os/time_zone.hpp"

namespace latmet::log {
namespace {

using settings::LogTarget;
using settings::Wording;

// A slow logger that times itself would otherwise feed itself lines for ever.
constexpr uint32_t max_echo = 1;

constexpr pthread_t nobody{};

constinit os::Atomic<LogTarget> target{LogTarget::syslog};
constinit os::Atomic<Wording> wording{Wording::text};
constinit LoggerSink logger_sink;
constinit os::Atomic<bool> delegated;
// Set in a fork child whose parent was in the sink, so that libc's locks may be held for good.
constinit os::Atomic<bool> muted;

constinit thread_local bool kept_out;

struct ProcessName {
    char bytes[255] = {};
    uint8_t size = 0;
};

constinit os::Lock name_lock;
constinit ProcessName process_name;

// `holder` is the thread that holds the sink. `pauses` counts the forks and changes of logger that
// want the sink left alone. Each is set before the other is read, in one total order. So either the
// holder sees the pause and leaves, or whoever pauses sees the holder and waits.
constinit os::Atomic<pthread_t> holder;
constinit os::Atomic<uint32_t> pauses;
constinit os::Event sink_left;

// Counts the beginnings and the ends of writes, so it is odd while a line is being written.
constinit os::Atomic<uint64_t> write_steps;
constinit os::Atomic<uint64_t> step_that_outlasted_a_fork;

// These belong to the thread that holds the sink. They are too large for a small stack.
constinit PoppedEvent current;
constinit char current_line[max_line_size + 1];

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

void word_current_event(format::Output &line) {
    if (wording.load_relaxed() == Wording::text)
        return put_line(line, current, Wording::text, {});
    static constinit ProcessName name;
    {
        const os::LockGuard guard(name_lock);
        name = process_name;
    }
    put_line(line, current, Wording::json,
             {{name.bytes, name.size}, static_cast<uint64_t>(getpid())});
}

void write_current_event() {
    const LogTarget where = target.load_relaxed();
    if (where == LogTarget::none)
        return;
    // JSON that is cut on its way cannot be read at all.
    const bool must_fit_syslog = wording.load_relaxed() == Wording::json &&
                                 where == LogTarget::syslog && !logger_sink.is_set();
    format::Output line(
        {current_line, lesser(max_line_size, must_fit_syslog ? max_syslog_line_size : SIZE_MAX)});
    word_current_event(line);
    current_line[line.text().size] = '\0';
    if (logger_sink.write(current.header.priority, current_line))
        return;
    if (where == LogTarget::syslog)
        write_to_syslog(current.header.priority, current_line);
    else
        write_to_stderr(current_line, line.text().size);
}

} // namespace

void set_target(LogTarget new_target) {
    target.store_relaxed(new_target);
}

void set_wording(Wording new_wording, Text name) {
    const os::LockGuard guard(name_lock);
    name = name.first(sizeof process_name.bytes);
    memcpy(process_name.bytes, name.data, name.size);
    process_name.size = static_cast<uint8_t>(name.size);
    wording.store_relaxed(new_wording);
}

int set_logger(Logger *logger, void *arg) {
    pauses.add_fetch(1);
    const bool free = wait_until_free(os::monotonic_ns() + sink_patience_ns);
    if (free)
        logger_sink.set(logger, arg);
    pauses.sub_fetch(1);
    flush();
    return free ? 0 : -EBUSY;
}

void retire_logger() {
    logger_sink.set(nullptr, nullptr);
}

bool admit(EventHeader &header) {
    if (target.load_relaxed() == LogTarget::none)
        return false;
    header.time_ms = static_cast<stats::UnixMs>(os::wall_ns() / millisecond);
    header.echo = is_held_here() ? current.header.echo + 1 : 0;
    if (!muted.load_relaxed() && header.echo <= max_echo)
        return true;
    count_dropped_event();
    return false;
}

void count_dropped_event() {
    os::health.lines_dropped.add_fetch(1);
}

void post_trouble(Text what, Text subject, Text cause) {
    post(LOG_WARNING, TroubleEvent{what, subject.first(max_line_size), cause.first(max_line_size)});
}

void flush() {
    if (queued_lines() == 0)
        return;
    if (delegated.load_seq_cst() || kept_out)
        lines_waiting.signal();
    else
        write_queued_lines(sink_patience_ns);
}

void flush_from_ending_thread() {
    if (logger_sink.is_set())
        lines_waiting.signal();
    else
        flush();
}

void load_time_zone() {
    if (target.load_relaxed() != LogTarget::none)
        os::load_time_zone();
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
    // Another thread may post just before this one leaves the sink, and find the sink held. So the
    // outer loop checks the queue again after leaving.
    while (queued_lines() != 0 && may_write() && holder.compare_exchange(nobody, pthread_self())) {
        while (may_write() && pop(current)) {
            write_steps.add_fetch(1);
            write_current_event();
            write_steps.add_fetch(1);
            // The time limit runs from the end of the first line, so that a sink which was blocked
            // has time to catch up.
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
