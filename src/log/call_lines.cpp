#include "log/call_lines.hpp"

#include "log/line.hpp"

namespace latmet::log {
namespace {

using format::Whole;

// With the name's, these leave room in a line for all the figures.
constexpr size_t most_label_bytes = 512;
constexpr size_t most_step_name_bytes = 80;
constexpr size_t most_text_bytes = 240;

void put_quoted(Line &line, Text key, Text text, size_t most = most_text_bytes) {
    if (!text.empty())
        line << key << '"' << Excerpt{text, most, true} << '"';
}

void put_word(Line &line, Text key, Text word) {
    if (!word.empty())
        line << key << Excerpt{word, most_text_bytes, false, ' '};
}

void put_name_and_time(Line &line, Text name, uint64_t ns, uint64_t began_wall_ns) {
    line << Line::name(name) << ": usec=" << Line::usec(ns);
    line.put_began(began_wall_ns);
}

void put_cause(Line &line, const stats::SlowCall &call) {
    if (call.cpu_ns != stats::unknown)
        line << " cpu_usec=" << Line::usec(call.cpu_ns) << " waits=" << Whole{call.waits}
             << " preempted=" << Whole{call.preempted}
             << " major_faults=" << Whole{call.major_faults};
    put_word(line, " cause=", call.cause);
    if (call.runqueue_ns != stats::unknown)
        line << " runqueue_usec=" << Line::usec(call.runqueue_ns)
             << " blocked_usec=" << Line::usec(call.blocked_ns);
}

void put_steps(Line &line, Slice<const stats::Step> steps) {
    for (const stats::Step &step : steps) {
        line << Text(&step == steps.data ? " steps=\"" : " ")
             << Excerpt{step.name, most_step_name_bytes, true, '='} << '=' << Line::usec(step.ns);
        if (step.count > 1)
            line << '/' << Whole{step.count};
    }
    if (!steps.empty())
        line << '"';
}

template <class Call>
void put_wait(Line &line, const Call &call) {
    put_quoted(line, " thread_name=", call.thread_name);
    put_word(line, " state=", call.state);
    put_word(line, " wait=", call.wait);
    put_word(line, " syscall=", call.syscall);
    put_quoted(line, " file=", call.file);
    if (call.holder != 0)
        line << " holder=" << Whole{call.holder};
    put_quoted(line, " holder_in=", call.holder_in);
}

} // namespace

void post_slow(Severity severity, const stats::SlowCall &call, uint64_t nested_ns) {
    Line line(priority_of(severity));
    line << (severity == Severity::warning ? "Warning: Note very large" : "Note large")
         << " processing time from ";
    put_name_and_time(line, call.path, call.ns, static_cast<uint64_t>(call.began_ms) * millisecond);
    put_quoted(line, " label=", call.label, most_label_bytes);
    if (nested_ns != 0)
        line << " self_usec=" << Line::usec(call.ns - nested_ns);
    put_cause(line, call);
    put_quoted(line, " in=", call.in, most_label_bytes);
    put_steps(line, call.steps);
    if (call.failed)
        line << " failed=true";
    if (call.thread != 0)
        line << " thread=" << Whole{call.thread};
    put_wait(line, call);
    line.post();
}

void post_stuck(const stats::OpenCall &call, uint64_t began_wall_ns) {
    Line line(LOG_WARNING);
    line << "Still running in ";
    put_name_and_time(line, call.path, call.age_ns, began_wall_ns);
    line << " thread=" << Whole{call.thread};
    put_quoted(line, " label=", call.label, most_label_bytes);
    put_quoted(line, " in=", call.in, most_label_bytes);
    put_wait(line, call);
    line.post();
}

void post_deadlock(Slice<const DeadlockedThread> first, size_t count) {
    Line line(LOG_ERR);
    line << "Deadlock among " << Whole{count} << " threads:";
    size_t named = 0;
    for (; named < first.size && line.room() > 3 * most_text_bytes; named++) {
        const DeadlockedThread &thread = first[named];
        line << Text(named == 0 ? " " : "; ") << Whole{thread.id};
        put_quoted(line, " ", thread.name);
        put_quoted(line, " in ", thread.path);
        line << " waits for " << Whole{thread.waits_for};
    }
    if (named < count)
        line << "; and " << Whole{count - named} << " more";
    line.post();
}

} // namespace latmet::log
