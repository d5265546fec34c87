// Posts events, and passes them on to the sink: syslog, standard error or the host's logger.
//
// Logging takes two steps. `post` queues an event, and is safe under any lock. `flush` comes after
// the poster has released its locks, and has the queued events written. One thread at a time
// "holds the sink", and writes the events of every thread.
#pragma once

#include "log/logger_sink.hpp"
#include "log/queue.hpp"
#include "settings/values.hpp"

namespace latmet::log {

// The longest that any thread waits for the sink.
constexpr uint64_t sink_patience_ns = second;

void set_target(settings::LogTarget target);
// `name` is that of the process, which a JSON line has.
void set_wording(settings::Wording wording, Text name);
// Returns -EBUSY, and changes nothing, if the sink stays busy.
int set_logger(Logger *logger, void *arg);
// Late in an exit, the objects that a logger uses may be gone. Later lines go to the `log` target.
void retire_logger();

// Completes the header of an event that is being posted. Returns false if logging is off, or if the
// event is dropped so that a logger which uses timers cannot feed itself for ever.
bool admit(EventHeader &header);
void count_dropped_event();

// Queues an event from log/events.hpp, or drops and counts it. `priority` is as in syslog(3).
// Returns whether the event will be a line.
template <class Event>
bool post(int priority, const Event &event) {
    EventHeader header{event.kind, priority};
    if (!admit(header))
        return false;
    const bool had_room = push(header, event);
    if (!had_room)
        count_dropped_event();
    return had_room;
}

// Posts "latmet: WHAT SUBJECT: CAUSE". The subject may be empty.
void post_trouble(Text what, Text subject, Text cause);

// With the monitor on, this only wakes its sink thread. Otherwise the caller writes the queued
// events, unless another thread is doing so. Other threads may post faster than the sink can write,
// so the caller stops after a second and leaves the rest to the next flush. Hold no lock.
void flush();
// For a thread whose thread_local objects are gone. The host's logger may use those, so its lines
// wait for the monitor or for the next flush.
void flush_from_ending_thread();

// If that is safe, has libc read the time zone now, so that `began=` stays right after a chroot.
void load_time_zone();

// The next four are for the monitor. While writing is delegated, `flush` only signals this event.
inline constinit os::Event lines_waiting;
void delegate_writing(bool wanted);
void write_queued_lines(uint64_t patience_ns);
// From now on the calling thread's `flush` only signals, whether or not writing is delegated.
void keep_this_thread_out();

// Waits until no other thread holds the sink.
void wait_for_sink(uint64_t deadline_ns);
// For a thread that is ending, which it may do from inside a logger.
void let_go_of_sink();

// syslog and localtime_r take locks that a fork child would inherit held. So a fork waits until no
// thread holds the sink.
void before_fork();
void after_fork_in_parent();
void after_fork_in_child();

} // namespace latmet::log
