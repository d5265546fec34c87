#include "log/text.hpp"

#include "format/numbers.hpp"
#include "log/excerpt.hpp"
#include "os/time_zone.hpp"
#include "stats/packed.hpp"

#include <time.h>

namespace latmet::log {
namespace {

using format::Fixed;
using format::Output;
using format::Whole;

// Users' text is cut to these sizes, so that a line has room for all its figures.
constexpr size_t max_path_bytes = 1400;
constexpr size_t max_label_bytes = 512;
constexpr size_t max_step_name_bytes = 80;
constexpr size_t max_text_bytes = 240;

Excerpt name(Text path) {
    return {path, max_path_bytes};
}

Whole usec(uint64_t ns) {
    return {ns / microsecond};
}

Fixed exact_usec(uint64_t ns) {
    return {ns, 3};
}

// Each of the next three writes ` KEY=VALUE`, or nothing if there is no value.
void put_quoted(Output &line, Text key, Text text, size_t most = max_text_bytes) {
    if (!text.empty())
        line << key << '"' << Excerpt{text, most, true} << '"';
}

void put_word(Output &line, Text key, Text word) {
    if (!word.empty())
        line << key << Excerpt{word, max_text_bytes, false, ' '};
}

void put_usec(Output &line, Text key, uint64_t ns) {
    if (ns != stats::unknown)
        line << key << usec(ns);
}

void put_name_and_time(Output &line, Text path, uint64_t ns, stats::UnixMs began_ms) {
    const auto seconds = static_cast<time_t>(began_ms / 1000);
    tm local{};
    os::follow_change_of_time_zone();
    localtime_r(&seconds, &local);
    const auto two_digits = [](int value) { return Whole{static_cast<uint64_t>(value), 2}; };
    line << name(path) << ": usec=" << usec(ns) << " began=" << two_digits(local.tm_hour) << ':'
         << two_digits(local.tm_min) << ':' << two_digits(local.tm_sec) << '.'
         << Whole{static_cast<uint64_t>(began_ms % 1000), 3};
}

void put_cause(Output &line, const stats::SlowCall &call) {
    if (call.cpu_ns != stats::unknown)
        line << " cpu_usec=" << usec(call.cpu_ns) << " waits=" << Whole{call.waits}
             << " preempted=" << Whole{call.preempted}
             << " major_faults=" << Whole{call.major_faults};
    put_word(line, " cause=", call.cause);
    put_usec(line, " runqueue_usec=", call.runqueue_ns);
    put_usec(line, " blocked_usec=", call.blocked_ns);
}

void put_steps(Output &line, Slice<const stats::Step> steps) {
    for (const stats::Step &step : steps) {
        line << Text(&step == steps.data ? " steps=\"" : " ")
             << Excerpt{step.name, max_step_name_bytes, true, '='} << '=' << usec(step.ns);
        if (step.count > 1)
            line << '/' << Whole{step.count};
    }
    if (!steps.empty())
        line << '"';
}

// Uses at most `room` bytes. The outer frames that do not fit give way to "...".
void put_stack(Output &line, Text key, Slice<const Text> frames, size_t room) {
    constexpr Text joint = " < ";
    constexpr Text cut_end = " < ...\"";
    const size_t spare = line.room() - room;
    for (const Text &frame : frames) {
        const Excerpt excerpt{frame, max_text_bytes, true};
        const bool is_first = &frame == frames.data;
        const size_t needed = (is_first ? key.size + 1 : joint.size) + excerpt.size();
        if (line.room() - spare < needed + cut_end.size) {
            line << (is_first ? Text() : cut_end);
            return;
        }
        (is_first ? line << key << '"' : line << joint) << excerpt;
    }
    if (!frames.empty())
        line << '"';
}

// `call` is a stats::SlowCall or OpenCall. This writes all of its wait but its own stack.
void put_wait(Output &line, const auto &call) {
    put_quoted(line, " thread_name=", call.thread_name);
    put_word(line, " state=", call.state);
    put_word(line, " wait=", call.wait);
    put_word(line, " syscall=", call.syscall);
    put_quoted(line, " file=", call.file);
    put_quoted(line, " peer=", call.peer);
    if (call.holder != 0)
        line << " holder=" << Whole{call.holder};
    put_quoted(line, " holder_in=", call.holder_in);
    put_quoted(line, " holder_name=", call.holder_name);
    put_stack(line, " holder_stack=", call.holder_stack, line.room() / 2);
}

void put(Output &line, const SlowEvent &event, int priority) {
    const stats::SlowCall &call = event.call;
    line << (priority == LOG_WARNING ? "Warning: Note very large" : "Note large")
         << " processing time from ";
    put_name_and_time(line, event.name_as_passed.empty() ? call.path : event.name_as_passed,
                      call.ns, call.began_ms);
    put_quoted(line, " label=", call.label, max_label_bytes);
    if (event.nested_ns != 0)
        line << " self_usec=" << usec(call.ns - event.nested_ns);
    put_cause(line, call);
    put_quoted(line, " in=", call.in, max_label_bytes);
    put_steps(line, call.steps);
    if (call.failed)
        line << " failed=true";
    if (call.thread != 0)
        line << " thread=" << Whole{call.thread};
    put_wait(line, call);
    put_word(line, " stack_seen=", call.stack_seen);
    put_stack(line, " stack=", call.stack, line.room());
}

void put(Output &line, const StuckEvent &event) {
    const stats::OpenCall &call = event.call;
    put_name_and_time(line << "Still running in ", call.path, call.age_ns, event.began_ms);
    line << " thread=" << Whole{call.thread};
    put_quoted(line, " label=", call.label, max_label_bytes);
    put_quoted(line, " in=", call.in, max_label_bytes);
    put_wait(line, call);
    put_word(line, " cause=", call.cause);
    put_usec(line, " cpu_usec=", call.cpu_ns);
    put_usec(line, " runqueue_usec=", call.runqueue_ns);
    put_stack(line, " stack=", call.stack, line.room());
}

void put(Output &line, const DeadlockEvent &event) {
    line << "Deadlock among " << Whole{event.thread_count} << " threads:";
    size_t named = 0;
    for (; named < event.named.size && line.room() > 3 * max_text_bytes; named++) {
        const DeadlockedThread &thread = event.named[named];
        line << Text(named == 0 ? " " : "; ") << Whole{thread.id};
        put_quoted(line, " ", thread.name);
        put_quoted(line, " in ", thread.path);
        line << " waits for " << Whole{thread.waits_for};
    }
    if (named < event.thread_count)
        line << "; and " << Whole{event.thread_count - named} << " more";
}

void put(Output &line, const AverageEvent &event) {
    const stats::Totals &totals = event.totals;
    const double mean_ns = __builtin_round(totals.mean_ns());
    const uint64_t window_ms = saturating_add(event.window_ns, millisecond / 2) / millisecond;
    line << "Average latency of " << name(event.path)
         << ": avg_usec=" << exact_usec(mean_ns < 0x1p64 ? static_cast<uint64_t>(mean_ns) : never)
         << " count=" << Whole{totals.count} << " p50_usec=" << exact_usec(event.p50_ns)
         << " p99_usec=" << exact_usec(event.p99_ns) << " max_usec=" << exact_usec(totals.max_ns)
         << " slow=" << Whole{totals.slow_count} << " window_sec=" << Fixed{window_ms, 3};
    if (event.failures != 0)
        line << " errors=" << Whole{event.failures};
    if (event.percentile_error > stats::usual_percentile_error)
        line << " percentile_error="
             << Fixed{static_cast<uint64_t>(event.percentile_error * 100), 2};
}

void put(Output &line, const SuppressedEvent &event) {
    line << "Suppressed " << Whole{event.count} << " slow calls from " << name(event.path)
         << ": worst_usec=" << usec(event.worst_ns);
}

void put(Output &line, const PausedEvent &event) {
    line << "The process was paused: min_usec=" << usec(event.least_ns)
         << " max_usec=" << usec(event.most_ns);
}

void put(Output &line, const TroubleEvent &event) {
    line << "latmet: " << event.what << (event.subject.empty() ? "" : " ") << name(event.subject)
         << ": " << event.cause;
}

template <class Event>
const Event &unpacked(PoppedEvent &popped) {
    char *bytes = popped.bytes;
    return stats::unpack<Queued<Event>>(bytes).event;
}

} // namespace

void put_line(Output &line, PoppedEvent &event) {
    switch (event.header.kind) {
    case EventKind::slow:
        return put(line, unpacked<SlowEvent>(event), event.header.priority);
    case EventKind::stuck:
        return put(line, unpacked<StuckEvent>(event));
    case EventKind::deadlock:
        return put(line, unpacked<DeadlockEvent>(event));
    case EventKind::average:
        return put(line, unpacked<AverageEvent>(event));
    case EventKind::suppressed:
        return put(line, unpacked<SuppressedEvent>(event));
    case EventKind::paused:
        return put(line, unpacked<PausedEvent>(event));
    case EventKind::trouble:
        return put(line, unpacked<TroubleEvent>(event));
    }
}

} // namespace latmet::log
