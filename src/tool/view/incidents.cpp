#include "tool/view/incidents.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <tuple>
#include <utility>

namespace latmet::tool {
namespace {

bool is_behind_blocker(const OpenCall &call) {
    return call.cause == "loop";
}

void join(CallGroup &group, const OpenCall &call, uint64_t pid) {
    group.path = call.path;
    group.calls++;
    group.threads.emplace(pid, call.thread);
    group.has_spans = group.has_spans || !call.stage.empty() || is_behind_blocker(call);
    group.stacks.add(call, pid);
    group.oldest_ns = std::max(group.oldest_ns, call.age_ns);
}

bool names_holder(const OpenCall &call) {
    return call.holder != 0 || call.holder_pid != 0;
}

// Whether the monitor has observed the call's thread. It does so for a span only with `loop=on`,
// since any other may move between threads.
bool is_bound_to_thread(const OpenCall &call) {
    return !call.state.empty() || names_holder(call) || !call.stack.empty();
}

bool encloses(const OpenCall &outer, const OpenCall &inner) {
    return inner.path.size() > outer.path.size() && inner.path.starts_with(outer.path) &&
           inner.path[outer.path.size()] == '/' && inner.age_ns <= outer.age_ns;
}

// The stuck calls of one thread, which may have begun very many spans.
class StuckCalls {
public:
    explicit StuckCalls(const std::vector<const OpenCall *> &calls) {
        for (const OpenCall *call : calls) {
            if (!call->stuck)
                continue;
            const OpenCall *&youngest = youngest_.try_emplace(call->path, call).first->second;
            youngest = call->age_ns < youngest->age_ns ? call : youngest;
        }
    }

    bool has_one_inside(const OpenCall &outer) const {
        // In the order of paths, those below "a" are from "a/" up to "a0".
        return std::any_of(youngest_.lower_bound(outer.path + '/'),
                           youngest_.lower_bound(outer.path + '0'),
                           [&](const auto &row) { return encloses(outer, *row.second); });
    }

private:
    std::map<std::string_view, const OpenCall *> youngest_; // by path
};

// Picks the call that says most about what a thread is doing. A call that names a holder is best,
// then one that is stuck or observed, and among equals the innermost.
const OpenCall *representative_call(const std::vector<const OpenCall *> &calls) {
    return *std::ranges::max_element(calls, {}, [](const OpenCall *call) {
        return std::tuple(names_holder(*call), call->stuck && is_bound_to_thread(*call),
                          is_bound_to_thread(*call), call->stuck, ~call->age_ns, call->path.size());
    });
}

// The call that blocks the victim's event loop, or null if that call has ended. It has covered most
// of the victim, which a later call in the same row cannot have.
const OpenCall *open_blocker_of(const OpenCall &victim,
                                const std::vector<const OpenCall *> &calls) {
    const auto blocker = std::ranges::find_if(calls, [&](const OpenCall *call) {
        return call->path == victim.holder_in && call->age_ns > victim.age_ns / 2;
    });
    return blocker != calls.end() ? *blocker : nullptr;
}

class IncidentFinder {
public:
    explicit IncidentFinder(const std::vector<const Snapshot *> &runs) {
        for (const Snapshot *run : runs)
            take_run(*run);
        for (size_t process = 0; process < runs.size(); process++) {
            for (const OpenCall &call : runs[process]->open) {
                if (names_holder(call) && !is_behind_blocker(call))
                    take_holder_of(process, call);
            }
            for (const std::vector<uint64_t> &cycle : runs[process]->deadlocks)
                take_deadlock(process, cycle);
        }
    }

    std::vector<Incident> find() {
        for (const auto &[id, thread] : threads_) {
            if (!thread.is_deadlocked)
                follow(id, thread);
            for (const OpenCall *span : thread.blocked_spans)
                join(blockages_[root_of(id)].victims[span->path], *span,
                     processes_[id.process].pid);
        }
        std::vector<Incident> incidents;
        for (auto &[id, blockage] : blockages_) {
            if (blockage.is_stuck)
                finish(id, blockage, incidents);
        }
        for (auto &[wait, incident] : isolated_)
            incidents.push_back(std::move(incident));
        return incidents;
    }

private:
    struct Process {
        uint64_t pid = 0;
        std::string host;
        const Snapshot *run = nullptr; // null if it is known only as a holder
    };

    struct ThreadId {
        size_t process = 0;  // an index into `processes_`
        uint64_t thread = 0; // 0 stands for the process as a whole

        auto operator<=>(const ThreadId &) const = default;
    };

    struct Thread {
        OpenCall call;
        std::vector<const OpenCall *> blocked_spans = {}; // those of its own event loop
        bool is_stuck = false;
        bool is_deadlocked = false;
        bool is_walked = false; // by root_of
        std::optional<ThreadId> holder = {};
        std::optional<ThreadId> root = {}; // its culprit, or the first thread of that deadlock
        uint64_t holder_count = 0;         // as in Incident, for when this thread is the culprit
        bool is_guessed = false;           // to be the one that took its process's file lock
    };

    struct BlockedLoop {
        const OpenCall *blocker = nullptr;
        std::vector<const OpenCall *> spans;
    };

    // The threads that wait behind one culprit or one deadlock.
    struct Blockage {
        std::vector<uint64_t> cycle;
        std::map<std::string, CallGroup> victims;
        bool is_stuck = false;
        bool may_be_larger = false;
    };

    void add_process(const Process &process) {
        by_pid_[{process.pid, process.host}].push_back(processes_.size());
        processes_.push_back(process);
    }

    void take_run(const Snapshot &run) {
        add_process({run.source.pid, run.source.host, &run});
        std::map<uint64_t, std::vector<const OpenCall *>> by_thread;
        const size_t process = processes_.size() - 1;
        std::vector<const OpenCall *> blocked_spans;
        for (const OpenCall &call : run.open) {
            if (is_behind_blocker(call))
                blocked_spans.push_back(&call);
            else if (call.stage.empty() || is_bound_to_thread(call))
                by_thread[call.thread].push_back(&call);
            else if (call.stuck) // a span in a stage says nothing about the thread that began it
                add_isolated(process, call);
        }
        std::map<uint64_t, BlockedLoop> loops;
        for (const OpenCall *span : blocked_spans) {
            const auto calls = by_thread.find(span->thread);
            const OpenCall *blocker =
                calls != by_thread.end() ? open_blocker_of(*span, calls->second) : nullptr;
            if (blocker != nullptr) {
                loops[span->thread].blocker = blocker;
                loops[span->thread].spans.push_back(span);
            } else if (span->stuck) {
                add_isolated(process, *span);
            }
        }
        for (const auto &[thread, calls] : by_thread)
            take_thread({process, thread}, calls, loops[thread]);
    }

    void take_thread(ThreadId id, const std::vector<const OpenCall *> &calls,
                     const BlockedLoop &loop) {
        const OpenCall *representative = representative_call(calls);
        if (loop.blocker != nullptr && !names_holder(*representative))
            representative = loop.blocker;
        Thread &thread = threads_[id] = {*representative, loop.spans};
        thread.is_stuck = std::ranges::any_of(loop.spans, &OpenCall::stuck);
        const StuckCalls stuck_calls(calls);
        for (const OpenCall *call : calls) {
            if (thread.call.stack.empty())
                thread.call.stack = call->stack;
            if (!call->stuck)
                continue;
            // Only spans can be open twice in one row on one thread.
            const bool is_twin = call != representative && call->path == representative->path;
            if (call == representative || (is_bound_to_thread(*call) && !is_twin) ||
                encloses(*call, *representative))
                thread.is_stuck = true;
            else if (!stuck_calls.has_one_inside(*call))
                add_isolated(id.process, *call); // such as a span that began on this thread
        }
    }

    // The process that a call in `waiter` means by `pid`. If two runs have that pid, as in two
    // containers, it is taken for neither.
    size_t process_with(uint64_t pid, size_t waiter) {
        const Process unseen{pid, processes_[waiter].host};
        const std::vector<size_t> &found = by_pid_[{pid, unseen.host}];
        if (found.size() == 1 || (!found.empty() && processes_[found.back()].run == nullptr))
            return found.back();
        add_process(unseen);
        return processes_.size() - 1;
    }

    // The thread that most likely took the file lock that `waiter` waits for: the one in the oldest
    // stuck call, or the only one in any call. Returns 0 if there is no such thread.
    uint64_t guess_locking_thread(size_t process, const OpenCall &waiter) const {
        const auto begin = threads_.upper_bound({process, 0});
        const auto end = threads_.lower_bound({process + 1, 0});
        const auto best = std::ranges::max_element(begin, end, {}, [&](const auto &entry) {
            const Thread &thread = entry.second;
            return std::tuple(thread.is_stuck, thread.call.syscall != waiter.syscall,
                              thread.call.age_ns);
        });
        if (best == end)
            return 0;
        return best->second.is_stuck || std::next(begin) == end ? best->first.thread : 0;
    }

    ThreadId holder_of(size_t process, const OpenCall &waiter) {
        // A sum of runs does not say whose its threads are, but a main thread has its process's ID.
        const ThreadId here{process, waiter.holder != 0 ? waiter.holder : waiter.holder_pid};
        const bool is_in_sum = processes_[process].run->sources > 1 && threads_.contains(here);
        if (waiter.holder_pid == 0 || is_in_sum)
            return here;
        const size_t other = process_with(waiter.holder_pid, process);
        return {other, waiter.holder != 0 ? waiter.holder : guess_locking_thread(other, waiter)};
    }

    // What the holder's own calls do not say about it, a call that waits for it may.
    void take_holder_of(size_t process, const OpenCall &waiter) {
        const ThreadId id = holder_of(process, waiter);
        if (Thread &waiting = threads_.at({process, waiter.thread});
            waiting.call.holder == waiter.holder && waiting.call.holder_pid == waiter.holder_pid)
            waiting.holder = id;
        const bool is_listed = threads_.contains(id);
        Thread &holder = threads_[id];
        if (!is_listed) {
            holder.call.thread = id.thread;
            holder.call.path = waiter.holder_in;
            holder.call.label = waiter.holder_label;
        }
        holder.holder_count = std::max(holder.holder_count, waiter.holders);
        if (id.thread != waiter.holder) {
            holder.is_guessed = true;
            return;
        }
        if (holder.call.thread_name.empty())
            holder.call.thread_name = waiter.holder_name;
        if (holder.call.stack.empty())
            holder.call.stack = waiter.holder_stack;
    }

    void take_deadlock(size_t process, const std::vector<uint64_t> &cycle) {
        if (cycle.empty())
            return;
        const ThreadId first{process, cycle.front()};
        blockages_[first] = {cycle, {}, true, is_truncated(process)};
        for (const uint64_t thread : cycle) {
            Thread &member = threads_[{process, thread}];
            member.call.thread = thread;
            member.is_deadlocked = true;
            member.root = first;
        }
    }

    // Follows the chain of holders from a thread to its culprit. If the chain runs into a cycle
    // that no monitor has confirmed as a deadlock, the cycle's lowest thread ID is the culprit.
    // Each thread remembers its answer, so a long chain is walked only once.
    ThreadId root_of(ThreadId id) {
        std::vector<ThreadId> chain;
        Thread *last = &threads_.at(id);
        while (!last->root && last->holder && !std::exchange(last->is_walked, true)) {
            chain.push_back(id);
            id = *last->holder;
            last = &threads_.at(id);
        }
        const auto cycle = std::ranges::find(chain, id);
        const ThreadId root =
            cycle != chain.end() ? *std::min_element(cycle, chain.end()) : last->root.value_or(id);
        for (const ThreadId walked : chain)
            threads_.at(walked).root = root;
        return root;
    }

    void follow(ThreadId id, const Thread &thread) {
        const ThreadId root = root_of(id);
        Blockage &blockage = blockages_[root];
        blockage.is_stuck = blockage.is_stuck || thread.is_stuck;
        blockage.may_be_larger = blockage.may_be_larger || is_truncated(id.process);
        if (root != id)
            join(blockage.victims[thread.call.path], thread.call, processes_[id.process].pid);
    }

    void finish(ThreadId root, Blockage &blockage, std::vector<Incident> &incidents) {
        const Thread &culprit = threads_.at(root);
        if (blockage.cycle.empty() && blockage.victims.empty())
            return add_isolated(root.process, culprit.call);
        const Process &process = processes_[root.process];
        Incident &incident = incidents.emplace_back();
        incident.pid = process.pid;
        incident.is_deadlock = !blockage.cycle.empty();
        incident.is_culprit_unseen = process.run == nullptr || root.thread == 0;
        incident.is_thread_guessed = culprit.is_guessed;
        incident.holder_count = culprit.holder_count;
        incident.may_be_larger = blockage.may_be_larger;
        for (const uint64_t id : incident.is_deadlock ? blockage.cycle : std::vector{root.thread}) {
            const OpenCall &call =
                incident.culprits.emplace_back(threads_.at({root.process, id}).call);
            // A holder that is not stuck may have been in its call for days, as a main loop is, so
            // its age does not count.
            if (call.stuck || incident.is_deadlock)
                incident.age_ns = std::max(incident.age_ns, call.age_ns);
        }
        for (auto &[path, group] : blockage.victims) {
            incident.age_ns = std::max(incident.age_ns, group.oldest_ns);
            incident.victims.push_back(std::move(group));
        }
        std::ranges::stable_sort(incident.victims, std::greater(), &CallGroup::calls);
    }

    void add_isolated(size_t process, const OpenCall &call) {
        const uint64_t pid = processes_[process].pid;
        const std::string stage = is_bound_to_thread(call) ? "" : call.stage;
        Incident &incident = isolated_[{call.path, stage, call.syscall, call.wait}];
        if (incident.culprits.empty() || call.age_ns > incident.age_ns) {
            incident.culprits = {call};
            incident.pid = pid;
            incident.age_ns = call.age_ns;
        }
        incident.may_be_larger = incident.may_be_larger || is_truncated(process);
        join(incident.alike, call, pid);
    }

    bool is_truncated(size_t process) const {
        const Snapshot *run = processes_[process].run;
        return run != nullptr && run->open.size() >= stats::max_listed_open_calls;
    }

    std::map<std::pair<uint64_t, std::string>, std::vector<size_t>> by_pid_; // and host
    std::vector<Process> processes_; // the runs come first, in the order given
    std::map<ThreadId, Thread> threads_;
    std::map<ThreadId, Blockage> blockages_; // by the culprit
    // Stuck calls that have no victims and wait for no known thread. Those with the same path,
    // system call and kernel wait form one incident, even across runs. Spans with no known wait
    // must also be in the same stage.
    std::map<std::tuple<std::string, std::string, std::string, std::string>, Incident> isolated_;
};

} // namespace

uint64_t Incident::call_count() const {
    uint64_t count = std::max<uint64_t>(alike.calls, culprits.size());
    for (const CallGroup &group : victims)
        count += group.calls;
    return count;
}

bool Incident::spans_processes() const {
    return std::ranges::any_of(victims, [&](const CallGroup &group) {
        return group.threads.begin()->first != pid || group.threads.rbegin()->first != pid;
    });
}

std::vector<Incident> find_incidents(const std::vector<const Snapshot *> &runs) {
    std::vector<Incident> incidents = IncidentFinder(runs).find();
    std::ranges::stable_sort(incidents, std::greater(), [](const Incident &incident) {
        return std::tuple(incident.is_deadlock, !incident.victims.empty(), incident.age_ns);
    });
    return incidents;
}

} // namespace latmet::tool
