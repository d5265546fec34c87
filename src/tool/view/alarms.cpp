#include "tool/view/alarms.hpp"

#include "tool/base/fmt.hpp"
#include "tool/base/text.hpp"
#include "tool/table/write.hpp"

#include <algorithm>

namespace latmet::tool {
namespace {

// The most lines for the threads of a deadlock, and for the rows that victims wait in.
constexpr size_t most_lines = 6;
// The most stacks for the calls of one row.
constexpr size_t most_stacks = 3;

// Leaves out empty lines.
void add_lines(Alarm &alarm, const std::vector<Wording> &lines) {
    for (const Wording &line : lines) {
        if (!line.empty())
            alarm.lines.push_back(line);
    }
}

// "3 threads", or "3 calls" for spans, of which a thread can have several.
std::string size_of(const CallGroup &group, const Incident &incident) {
    const bool are_threads = !group.has_spans && group.calls == group.threads.size();
    return (incident.may_be_larger ? "at least " : "") +
           counted(group.calls, are_threads ? "thread" : "call");
}

Wording worded_culprit(const OpenCall &call) {
    return call.path.empty()
               ? worded_thread(call.thread, call.thread_name) + ", which is in no timed call"
               : worded_call_and_thread(call);
}

// " of pid 8" or " of 3 processes", if the incident is in more than one process.
std::string processes_of(const CallGroup &group, const Incident &incident) {
    if (!incident.spans_processes())
        return "";
    std::set<uint64_t> pids;
    for (const auto &[pid, thread] : group.threads)
        pids.insert(pid);
    return pids.size() == 1 ? fmt::format(" of pid {}", *pids.begin())
                            : fmt::format(" of {} processes", pids.size());
}

// Says how far the culprit is only one of those that could be blamed.
Wording worded_doubt(const Incident &incident) {
    return joined({incident.holder_count > 1
                       ? fmt::format("it is one of {} holders", incident.holder_count)
                       : "",
                   incident.is_thread_guessed
                       ? "its process holds a file lock, which any of its threads may have taken"
                       : ""},
                  "; ");
}

void add_cycle(Alarm &alarm, const std::vector<OpenCall> &cycle) {
    for (size_t i = 0; i < std::min(cycle.size(), most_lines); i++) {
        alarm.lines.push_back(fmt::format("{} waits for thread {}", worded_culprit(cycle[i]),
                                          cycle[(i + 1) % cycle.size()].thread));
        add_lines(alarm, {worded_trace(cycle[i].trace_id)});
    }
    if (cycle.size() > most_lines)
        alarm.lines.push_back(fmt::format("and {} more in the cycle", cycle.size() - most_lines));
    add_lines(alarm, StackGroups(cycle).lines(most_lines));
}

void add_victims(Alarm &alarm, const Incident &incident) {
    uint64_t elsewhere = 0;
    for (size_t i = 0; i < incident.victims.size(); i++) {
        const CallGroup &group = incident.victims[i];
        if (i >= most_lines) {
            elsewhere += group.calls;
            continue;
        }
        alarm.lines.push_back(fmt::format("{}{} behind it in {}, for up to {}",
                                          size_of(group, incident), processes_of(group, incident),
                                          worded_path(group.path),
                                          readable_duration(group.oldest_ns)));
        add_lines(alarm, group.stacks.lines(most_stacks));
    }
    if (elsewhere != 0)
        alarm.lines.push_back(counted(elsewhere, "thread") + " behind it in other rows");
}

} // namespace

std::string Alarm::title(std::string_view service) const {
    std::string tag = kind;
    for (char &letter : tag)
        letter = static_cast<char>(toupper(letter));
    return joined({tag, printable(service), unmarked(headline)}, " ");
}

Alarm alarm_for(const Incident &incident, bool name_the_process) {
    const OpenCall &culprit = incident.culprits.front();
    Alarm alarm{incident.is_deadlock ? "deadlock" : "stuck",
                fmt::format("{} {} {}", incident.pid, culprit.thread, culprit.path),
                incident.age_ns != 0 ? "for " + readable_duration(incident.age_ns) + ": " : ""};
    if (incident.is_deadlock) {
        alarm.headline += counted(incident.culprits.size(), "thread");
        add_cycle(alarm, incident.culprits);
    } else {
        if (incident.alike.calls > 1)
            alarm.headline += size_of(incident.alike, incident) + ", the oldest ";
        else if (!incident.victims.empty() && !culprit.stuck)
            alarm.headline += "behind ";
        alarm.headline += incident.is_culprit_unseen
                              ? worded_holder(culprit.thread, incident.pid, culprit.thread_name)
                              : worded_culprit(culprit);
        add_lines(alarm, {worded_trace(culprit.trace_id), worded_wait(culprit),
                          worded_cause(culprit), worded_doubt(incident)});
        if (incident.alike.calls > 1)
            add_lines(alarm, incident.alike.stacks.lines(most_stacks, culprit.stack));
        else
            add_lines(alarm, {worded_stack(culprit.stack)});
    }
    if (name_the_process && incident.pid != 0 && !incident.is_culprit_unseen)
        alarm.headline += fmt::format(" of pid {}", incident.pid);
    add_victims(alarm, incident);
    return alarm;
}

Wording worded_in_short(const std::vector<Incident> &incidents) {
    if (incidents.empty())
        return {};
    uint64_t calls = 0;
    for (const Incident &incident : incidents)
        calls += incident.call_count();
    const Incident &worst = incidents.front();
    const OpenCall &culprit = worst.culprits.front();
    return fmt::format("{} stuck: {}{}", calls, worst.is_deadlock ? "deadlock in " : "",
                       culprit.path.empty()
                           ? worded_holder(culprit.thread, worst.is_culprit_unseen ? worst.pid : 0)
                           : worded_path(culprit.path));
}

} // namespace latmet::tool
