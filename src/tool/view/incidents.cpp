#include "tool/view/incidents.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace latmet::tool {
namespace {

void join(CallGroup &group, const OpenCall &call, uint64_t pid) {
    group.path = call.path;
    group.calls++;
    group.threads.emplace(pid, call.thread);
    group.stacks.add(call, pid);
    group.oldest_ns = std::max(group.oldest_ns, call.age_ns);
}

// Whether the monitor has observed the call's thread. It does not do so for a span, which may move
// between threads.
bool is_bound_to_thread(const OpenCall &call) {
    return !call.state.empty() || call.holder != 0 || !call.stack.empty();
}

bool encloses(const OpenCall &outer, const OpenCall &inner) {
    return inner.path.size() > outer.path.size() && inner.path.starts_with(outer.path) &&
           inner.path[outer.path.size()] == '/' && inner.age_ns <= outer.age_ns;
}

// Picks the call that says most about what a thread is doing. A call that names a holder is best,
// then one that is stuck or observed, and among equals the innermost.
const OpenCall *representative_call(const std::vector<const OpenCall *> &calls) {
    return *std::ranges::max_element(calls, {}, [](const OpenCall *call) {
        return std::tuple(call->holder != 0, call->stuck && is_bound_to_thread(*call),
                          is_bound_to_thread(*call), call->stuck, ~call->age_ns, call->path.size());
    });
}

// Stuck calls that have no victims and wait for no known thread. Those with the same path, system
// call and kernel wait form one incident, even across runs.
using IsolatedCalls = std::map<std::tuple<std::string, std::string, std::string>, Incident>;

// Finds the incidents of one run.
class RunIncidents {
public:
    RunIncidents(const Snapshot &run, IsolatedCalls &isolated) : run_(run), isolated_(isolated) {
        std::map<uint64_t, std::vector<const OpenCall *>> by_thread;
        for (const OpenCall &call : run.open)
            by_thread[call.thread].push_back(&call);
        for (const auto &[id, calls] : by_thread)
            take_thread(id, calls);
        for (const OpenCall &call : run.open) {
            if (call.holder != 0)
                take_holder_of(call);
        }
    }

    void add_to(std::vector<Incident> &incidents) {
        for (const std::vector<uint64_t> &cycle : run_.deadlocks)
            take_deadlock(cycle);
        for (const auto &[id, thread] : threads_) {
            if (!deadlock_of_.contains(id))
                follow(id, thread);
        }
        for (auto &[id, blockage] : blockages_) {
            if (blockage.is_stuck)
                finish(id, blockage, incidents);
        }
    }

private:
    struct Thread {
        OpenCall call;
        bool is_stuck = false;
    };

    // The threads that wait behind one culprit or one deadlock.
    struct Blockage {
        std::vector<uint64_t> cycle;
        std::map<std::string, CallGroup> victims;
        bool is_stuck = false;
    };

    void take_thread(uint64_t id, const std::vector<const OpenCall *> &calls) {
        const OpenCall *representative = representative_call(calls);
        Thread &thread = threads_[id] = {*representative};
        for (const OpenCall *call : calls) {
            const auto is_stuck_inside = [&](const OpenCall *inner) {
                return inner->stuck && encloses(*call, *inner);
            };
            if (thread.call.stack.empty())
                thread.call.stack = call->stack;
            if (!call->stuck)
                continue;
            if (call == representative || is_bound_to_thread(*call) ||
                encloses(*call, *representative))
                thread.is_stuck = true;
            else if (std::ranges::none_of(calls, is_stuck_inside))
                add_isolated(*call); // such as a span that began on this thread
        }
    }

    // What the holder's own calls do not say about it, a call that waits for it may.
    void take_holder_of(const OpenCall &waiter) {
        if (!threads_.contains(waiter.holder))
            unlisted_thread(waiter.holder).path = waiter.holder_in;
        OpenCall &holder = threads_.at(waiter.holder).call;
        if (holder.thread_name.empty())
            holder.thread_name = waiter.holder_name;
        if (holder.stack.empty())
            holder.stack = waiter.holder_stack;
    }

    // Adds a thread that others wait for, but that has no open call in the snapshot.
    OpenCall &unlisted_thread(uint64_t id) {
        OpenCall &call = threads_[id].call;
        call.thread = id;
        return call;
    }

    void take_deadlock(const std::vector<uint64_t> &cycle) {
        if (cycle.empty())
            return;
        blockages_[cycle.front()] = {cycle, {}, true};
        for (const uint64_t id : cycle) {
            deadlock_of_[id] = cycle.front();
            if (!threads_.contains(id))
                unlisted_thread(id);
        }
    }

    // Follows the chain of holders from a thread to its culprit. If the chain runs into a cycle
    // that the monitor has not yet confirmed as a deadlock, the cycle's lowest thread ID is the
    // culprit.
    uint64_t root_of(uint64_t id) const {
        std::vector<uint64_t> chain;
        for (;; id = threads_.at(id).call.holder) {
            if (deadlock_of_.contains(id))
                return deadlock_of_.at(id);
            if (const auto seen = std::ranges::find(chain, id); seen != chain.end())
                return *std::min_element(seen, chain.end());
            if (threads_.at(id).call.holder == 0)
                return id;
            chain.push_back(id);
        }
    }

    void follow(uint64_t id, const Thread &thread) {
        const uint64_t root = root_of(id);
        Blockage &blockage = blockages_[root];
        blockage.is_stuck = blockage.is_stuck || thread.is_stuck;
        if (root != id)
            join(blockage.victims[thread.call.path], thread.call, run_.source.pid);
    }

    void finish(uint64_t root, Blockage &blockage, std::vector<Incident> &incidents) {
        if (blockage.cycle.empty() && blockage.victims.empty())
            return add_isolated(threads_.at(root).call);
        Incident &incident = incidents.emplace_back();
        incident.pid = run_.source.pid;
        incident.is_deadlock = !blockage.cycle.empty();
        incident.may_be_larger = is_truncated();
        for (const uint64_t id : incident.is_deadlock ? blockage.cycle : std::vector{root}) {
            const OpenCall &call = incident.culprits.emplace_back(threads_.at(id).call);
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

    void add_isolated(const OpenCall &call) {
        Incident &incident = isolated_[{call.path, call.syscall, call.wait}];
        if (incident.culprits.empty() || call.age_ns > incident.age_ns) {
            incident.culprits = {call};
            incident.pid = run_.source.pid;
            incident.age_ns = call.age_ns;
        }
        incident.may_be_larger = incident.may_be_larger || is_truncated();
        join(incident.alike, call, run_.source.pid);
    }

    bool is_truncated() const { return run_.open.size() >= stats::max_listed_open_calls; }

    const Snapshot &run_;
    IsolatedCalls &isolated_;
    std::map<uint64_t, Thread> threads_;
    std::map<uint64_t, uint64_t> deadlock_of_; // each deadlocked thread to its cycle's first
    std::map<uint64_t, Blockage> blockages_;   // by the culprit's thread ID
};

} // namespace

uint64_t Incident::call_count() const {
    uint64_t count = std::max<uint64_t>(alike.calls, culprits.size());
    for (const CallGroup &group : victims)
        count += group.calls;
    return count;
}

std::vector<Incident> find_incidents(const std::vector<const Snapshot *> &runs) {
    std::vector<Incident> incidents;
    IsolatedCalls isolated;
    for (const Snapshot *run : runs)
        RunIncidents(*run, isolated).add_to(incidents);
    for (auto &[wait, incident] : isolated)
        incidents.push_back(std::move(incident));
    std::ranges::stable_sort(incidents, std::greater(), [](const Incident &incident) {
        return std::tuple(incident.is_deadlock, !incident.victims.empty(), incident.age_ns);
    });
    return incidents;
}

} // namespace latmet::tool
