#include "log/wording.hpp"

#include "log/line.hpp"
#include "stats/packed.hpp"

namespace latmet::log {
namespace {

using format::Output;
using format::Whole;

void put_cause(Line &line, const stats::SlowCall &call) {
    if (call.cpu_ns != stats::unknown) {
        line.usec("cpu_usec", call.cpu_ns);
        line.whole("waits", call.waits);
        line.whole("preempted", call.preempted);
        line.whole("major_faults", call.major_faults);
    }
    line.word("cause", call.cause);
    line.usec("runqueue_usec", call.runqueue_ns);
    line.usec("blocked_usec", call.blocked_ns);
}

// `call` is a stats::SlowCall or OpenCall. This writes all of its wait but its own stack.
void put_wait(Line &line, const auto &call) {
    line.quoted("thread_name", call.thread_name);
    line.word("state", call.state);
    line.word("wait", call.wait);
    line.word("syscall", call.syscall);
    line.quoted("file", call.file);
    line.quoted("peer", call.peer);
    line.whole_if_any("holder", call.holder);
    line.quoted("holder_in", call.holder_in);
    line.quoted("holder_label", call.holder_label);
    line.whole_if_any("holder_pid", call.holder_pid);
    line.whole_if_any("holders", call.holders);
    line.quoted("holder_name", call.holder_name);
    line.stack("holder_stack", call.holder_stack, line.room() / 2);
}

void put(Line &line, const SlowEvent &event, int priority) {
    const stats::SlowCall &call = event.call;
    // JSON has the path and the label of the snapshot, so that a program can join the two.
    const bool is_as_passed = !event.name_as_passed.empty() && !line.is_json();
    line.prose(Text(priority == LOG_WARNING ? "Warning: Note very large" : "Note large"),
               Text(" processing time from "));
    line.path(is_as_passed ? event.name_as_passed : call.path);
    line.whole("usec", call.ns / microsecond);
    line.time("began", call.began_ms);
    if (!is_as_passed)
        line.quoted("label", call.label, max_label_bytes);
    if (event.nested_ns != 0)
        line.usec("self_usec", call.ns - event.nested_ns);
    put_cause(line, call);
    line.quoted("in", call.in, max_label_bytes);
    line.word("trace_id", call.trace_id);
    line.steps(call.steps);
    line.flag("failed", call.failed);
    line.whole_if_any("thread", call.thread);
    put_wait(line, call);
    line.word("stack_seen", call.stack_seen);
    line.stack("stack", call.stack, line.room());
}

void put(Line &line, const OpenCallEvent &event) {
    const stats::OpenCall &call = event.call;
    line.prose(Text(event.kind == EventKind::stuck ? "Still running in " : "Abandoned call in "));
    line.path(call.path);
    line.usec("usec", call.age_ns);
    line.time("began", event.began_ms);
    line.whole("thread", call.thread);
    line.quoted("label", call.label, max_label_bytes);
    line.quoted("in", call.in, max_label_bytes);
    line.word("trace_id", call.trace_id);
    line.quoted("stage", call.stage);
    put_wait(line, call);
    line.word("cause", call.cause);
    line.usec("cpu_usec", call.cpu_ns);
    line.usec("runqueue_usec", call.runqueue_ns);
    line.stack("stack", call.stack, line.room());
}

// The room that one thread of a deadlock and the end of its line can take.
size_t room_for(const Line &line, const DeadlockedThread &thread) {
    constexpr size_t figures_and_keys = 128;
    return line.inside_quotes(thread.name).size() + line.inside_quotes(thread.path).size() +
           figures_and_keys;
}

void put_as_json(Line &line, const DeadlockEvent &event) {
    line.whole("threads", event.thread_count);
    line.pair("cycle", [&](Output &out) {
        out << '[';
        for (const DeadlockedThread &thread : event.named) {
            if (line.room() < room_for(line, thread))
                break;
            out << Text(&thread == event.named.data ? "" : ",") << R"({"thread":)"
                << Whole{thread.id};
            line.quoted("thread_name", thread.name);
            line.quoted("path", thread.path);
            line.whole("waits_for", thread.waits_for);
            out << '}';
        }
        out << ']';
    });
}

void put(Line &line, const DeadlockEvent &event) {
    if (line.is_json())
        return put_as_json(line, event);
    line.prose(Text("Deadlock among "), Whole{event.thread_count}, Text(" threads:"));
    size_t named = 0;
    for (const DeadlockedThread &thread : event.named) {
        if (line.room() < room_for(line, thread))
            break;
        line.prose(Text(named++ == 0 ? " " : "; "), Whole{thread.id});
        if (!thread.name.empty())
            line.prose(Text(" \""), line.inside_quotes(thread.name), '"');
        if (!thread.path.empty())
            line.prose(Text(" in \""), line.inside_quotes(thread.path), '"');
        line.prose(Text(" waits for "), Whole{thread.waits_for});
    }
    if (named < event.thread_count)
        line.prose(Text("; and "), Whole{event.thread_count - named}, Text(" more"));
}

void put(Line &line, const AverageEvent &event) {
    const stats::Totals &totals = event.totals;
    line.prose(Text("Average latency of "));
    line.path(event.path);
    line.fixed("avg_usec", rounded(totals.mean_ns()), 3);
    line.whole("count", totals.count);
    line.fixed("p50_usec", event.p50_ns, 3);
    line.fixed("p99_usec", event.p99_ns, 3);
    line.fixed("max_usec", totals.max_ns, 3);
    line.whole("slow", totals.slow_count);
    line.fixed("window_sec", saturating_add(event.window_ns, millisecond / 2) / millisecond, 3);
    line.whole_if_any("errors", event.failures);
    if (event.percentile_error > stats::usual_percentile_error)
        line.fixed("percentile_error", static_cast<uint64_t>(event.percentile_error * 100), 2);
}

void put(Line &line, const SuppressedEvent &event) {
    line.prose(Text("Suppressed "), Whole{event.count}, Text(" slow calls from "));
    line.path(event.path);
    if (line.is_json())
        line.whole("count", event.count);
    line.whole("worst_usec", event.worst_ns / microsecond);
}

void put(Line &line, const PausedEvent &event) {
    line.prose(Text("The process was paused:"));
    line.usec("min_usec", event.least_ns);
    line.usec("max_usec", event.most_ns);
}

void put(Line &line, const TroubleEvent &event) {
    const Text gap = event.subject.empty() ? "" : " ";
    if (!line.is_json()) {
        return line.prose(Text("latmet: "), event.what, gap, Excerpt{event.subject, max_path_bytes},
                          Text(": "), event.cause);
    }
    line.pair("message", [&](Output &out) {
        out << '"' << line.inside_quotes(event.what, max_path_bytes) << gap
            << line.inside_quotes(event.subject, max_path_bytes) << ": "
            << line.inside_quotes(event.cause, max_path_bytes) << '"';
    });
}

void put_json_header(Line &line, const EventHeader &header, const Writer &writer) {
    line.time("time", header.time_ms);
    line.quoted("name", writer.name);
    line.whole("pid", writer.pid);
    line.whole("priority", static_cast<uint64_t>(header.priority));
    line.word("event", event_names[static_cast<size_t>(header.kind)]);
}

// Unpacking a record again does no harm.
template <class Event>
const Event &unpacked(PoppedEvent &popped) {
    char *bytes = popped.bytes;
    return stats::unpack<Queued<Event>>(bytes).event;
}

void put_event(Line &line, PoppedEvent &event) {
    switch (event.header.kind) {
    case EventKind::slow:
        return put(line, unpacked<SlowEvent>(event), event.header.priority);
    case EventKind::stuck:
    case EventKind::abandoned:
        return put(line, unpacked<OpenCallEvent>(event));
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

} // namespace

void put_line(Output &out, PoppedEvent &event, settings::Wording wording, const Writer &writer) {
    // A program reads JSON, and wants its values whole. Four times the usual size holds any label.
    size_t scale = Line::usual_scale * (wording == settings::Wording::json ? 4 : 1);
    for (bool is_crowded = true; is_crowded && scale != 0; scale /= 2) {
        out.clear();
        Line line(out, wording, scale);
        if (line.is_json())
            put_json_header(line, event.header, writer);
        put_event(line, event);
        line.finish();
        is_crowded = line.is_crowded();
    }
}

} // namespace latmet::log
