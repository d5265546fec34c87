#include "tool/view/incidents.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace latmet::tool {
namespace {

void join(Crowd &crowd, const OpenCall &call, uint64_t pid) {
    crowd.path = call.path;
    crowd.calls++;
    crowd.threads.emplace(pid, call.thread);
    crowd.oldest_ns = std::max(crowd.oldest_ns, call.age_ns);
}

// The monitor looked at its thread, so it is no span.
bool is_bound_to_thread(const OpenCall &call) {
    return !call.state.empty() || call.holder != 0;
}

bool encloses(const OpenCall &outer, const OpenCall &inner) {
    return inner.path.size() > outer.path.size() && inner.path.starts_with(outer.path) &&
           inner.path[outer.path.size()] == '/' && inner.age_ns <= outer.age_ns;
}

// The one that says most of what the thread is doing.
const OpenCall *telling_call(const std::vector<const OpenCall *> &calls) {
    const auto rank = [](const OpenCall *call) {
        return std::tuple(call->holder != 0, call->stuck && is_bound_to_thread(*call),
                          is_bound_to_thread(*call), call->stuck, ~call->age_ns, call->path.size());
    };
    return *std::max_element(calls.begin(), calls.end(),
                             [&](const auto *a, const auto *b) { return rank(a) < rank(b); });
}

// Stuck calls that hold no one up and wait for no known thread, by their row and their wait.
using Loners = std::map<std::tuple<std::string, std::string, std::string>, Incident>;

class RunIncidents {
public:
    RunIncidents(const Snapshot &run, Loners &loners) : run_(run), loners_(loners) {
        std::map<uint64_t, std::vector<const OpenCall *>> by_thread;
        for (const OpenCall &call : run.open)
            by_thread[call.thread].push_back(&call);
        for (const auto &[id, calls] : by_thread)
            take_thread(id, calls);
        for (const OpenCall &call : run.open) {
            if (call.holder != 0 && !threads_.contains(call.holder))
                unlisted_thread(call.holder).path = call.holder_in;
        }
    }

    void add_to(std::vector<Incident> &incidents) {
        for (const std::vector<uint64_t> &cycle : run_.deadlocks)
            take_deadlock(cycle);
        for (const auto &[id, thread] : threads_) {
            if (!deadlock_of_.contains(id))
                follow(id, thread);
        }
        for (auto &[id, group] : groups_) {
            if (group.is_stuck)
                finish(id, group, incidents);
        }
    }

private:
    struct Thread {
        OpenCall call;
        bool is_stuck = false;
    };

    struct Group {
        std::vector<uint64_t> cycle;
        std::map<std::string, Crowd> victims;
        bool is_stuck = false;
    };

    void take_thread(uint64_t id, const std::vector<const OpenCall *> &calls) {
        const OpenCall *telling = telling_call(calls);
        Thread &thread = threads_[id] = {*telling};
        for (const OpenCall *call : calls) {
            const auto is_stuck_inside = [&](const OpenCall *inner) {
                return inner->stuck && encloses(*call, *inner);
            };
            if (!call->stuck)
                continue;
            if (call == telling || is_bound_to_thread(*call) || encloses(*call, *telling))
                thread.is_stuck = true;
            else if (std::none_of(calls.begin(), calls.end(), is_stuck_inside))
                add_loner(*call); // such as a span that began on this thread
        }
    }

    OpenCall &unlisted_thread(uint64_t id) {
        OpenCall &call = threads_[id].call;
        call.thread = id;
        return call;
    }

    void take_deadlock(const std::vector<uint64_t> &cycle) {
        if (cycle.empty())
            return;
        groups_[cycle.front()] = {cycle, {}, true};
        for (const uint64_t id : cycle) {
            deadlock_of_[id] = cycle.front();
            if (!threads_.contains(id))
                unlisted_thread(id);
        }
    }

    // The thread at the end of the line of holders. In a cycle that the monitor has not yet called
    // a deadlock, the lowest stands for it.
    uint64_t root_of(uint64_t id) const {
        std::vector<uint64_t> line;
        for (;; id = threads_.at(id).call.holder) {
            if (deadlock_of_.contains(id))
                return deadlock_of_.at(id);
            if (const auto seen = std::find(line.begin(), line.end(), id); seen != line.end())
                return *std::min_element(seen, line.end());
            if (threads_.at(id).call.holder == 0)
                return id;
            line.push_back(id);
        }
    }

    void follow(uint64_t id, const Thread &thread) {
        const uint64_t root = root_of(id);
        Group &group = groups_[root];
        group.is_stuck = group.is_stuck || thread.is_stuck;
        if (root != id)
            join(group.victims[thread.call.path], thread.call, run_.source.pid);
    }

    void finish(uint64_t root, Group &group, std::vector<Incident> &incidents) {
        if (group.cycle.empty() && group.victims.empty())
            return add_loner(threads_.at(root).call);
        Incident &incident = incidents.emplace_back();
        incident.pid = run_.source.pid;
        incident.is_deadlock = !group.cycle.empty();
        incident.may_be_larger = is_cut();
        for (const uint64_t id : incident.is_deadlock ? group.cycle : std::vector{root}) {
            const OpenCall &call = incident.culprits.emplace_back(threads_.at(id).call);
            // A holder may have been in its call for days, as a main loop is.
            if (call.stuck || incident.is_deadlock)
                incident.age_ns = std::max(incident.age_ns, call.age_ns);
        }
        for (auto &[path, crowd] : group.victims) {
            incident.age_ns = std::max(incident.age_ns, crowd.oldest_ns);
            incident.victims.push_back(std::move(crowd));
        }
        std::stable_sort(incident.victims.begin(), incident.victims.end(),
                         [](const Crowd &a, const Crowd &b) { return a.calls > b.calls; });
    }

    void add_loner(const OpenCall &call) {
        Incident &incident = loners_[{call.path, call.syscall, call.wait}];
        if (incident.culprits.empty() || call.age_ns > incident.age_ns) {
            incident.culprits = {call};
            incident.pid = run_.source.pid;
            incident.age_ns = call.age_ns;
        }
        incident.may_be_larger = incident.may_be_larger || is_cut();
        join(incident.alike, call, run_.source.pid);
    }

    bool is_cut() const { return run_.open.size() >= stats::max_listed_open_calls; }

    const Snapshot &run_;
    Loners &loners_;
    std::map<uint64_t, Thread> threads_;
    std::map<uint64_t, uint64_t> deadlock_of_; // a member, and the first of its cycle
    std::map<uint64_t, Group> groups_;         // by the thread that the rest wait for
};

} // namespace

uint64_t Incident::call_count() const {
    uint64_t count = std::max<uint64_t>(alike.calls, culprits.size());
    for (const Crowd &crowd : victims)
        count += crowd.calls;
    return count;
}

std::vector<Incident> find_incidents(const std::vector<const Snapshot *> &runs) {
    std::vector<Incident> incidents;
    Loners loners;
    for (const Snapshot *run : runs)
        RunIncidents(*run, loners).add_to(incidents);
    for (auto &[wait, incident] : loners)
        incidents.push_back(std::move(incident));
    const auto rank = [](const Incident &incident) {
        return std::tuple(incident.is_deadlock, !incident.victims.empty(), incident.age_ns);
    };
    std::stable_sort(incidents.begin(), incidents.end(),
                     [&](const Incident &a, const Incident &b) { return rank(a) > rank(b); });
    return incidents;
}

} // namespace latmet::tool
