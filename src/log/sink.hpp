// Where lines end up. One thread at a time holds the sink and writes everyone's lines.
#pragma once

#include "log/queue.hpp"
#include "os/lock.hpp"
#include "settings/rule.hpp"

namespace latmet::log {

using Logger = void(int priority, const char *line, void *arg);

// The longest that anything waits for the sink.
constexpr uint64_t sink_patience_ns = second;

void set_target(settings::LogTarget target);
// Gives -EBUSY, and changes nothing, if the sink stays busy.
int set_logger(Logger *logger, void *arg);
// Late in an exit, when a logger's objects may be gone: lines go to the `log` target from now on.
void retire_logger();

// Queues a line, or drops and counts it. It is safe under any lock.
void post(const LineHeader &header, Text text);

// Sees to the queued lines: wakes the monitor's sink thread, or else writes them unless another
// thread is doing so. Others may post faster than the sink takes their lines, so after a second it
// leaves the rest to the next flush. Call it after posting, with no lock held.
void flush();

// For the monitor. While delegated, `flush` only signals `lines_waiting`.
void delegate_writing(bool wanted);
void write_queued_lines(uint64_t patience_ns);
// From now on the calling thread's `flush` only signals, whether or not writing is delegated.
void keep_this_thread_out();
inline constinit os::Event lines_waiting;

// Waits for another thread to leave the sink.
void wait_for_sink(uint64_t deadline_ns);
// For a thread that is ending, perhaps from inside a logger.
void let_go_of_sink();

// syslog and localtime_r take locks that a child would inherit held, so a fork waits for the sink.
void before_fork();
void after_fork_in_parent();
void after_fork_in_child();

} // namespace latmet::log
