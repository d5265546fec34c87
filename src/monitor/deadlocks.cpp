#include "monitor/deadlocks.hpp"

#include "log/sink.hpp"
#include "monitor/holders.hpp"

namespace latmet::monitor {
namespace {

using store::Observation;

// Goes once round the cycle, and stops at the first thread that fails the test.
template <class Test>
bool all_in_cycle(Observation &first, Test test) {
    Observation *each = &first;
    do {
        if (!test(*each))
            return false;
        each = each->holder;
    } while (each != &first);
    return true;
}

// Threads are observed one after another, so threads that pass a lock back and forth can look like
// a cycle. A real one has the same holders when they are read again, and none of its threads ran.
bool is_real_cycle(Observation &first, const os::Observer &observer) {
    return all_in_cycle(
               first, [&](const Observation &each) { return still_has_holder(each, observer); }) &&
           all_in_cycle(first, [](const Observation &each) { return each.has_not_run(); });
}

void post_deadlock(Observation &first) {
    log::DeadlockedThread named[log::DeadlockEvent::max_named];
    log::DeadlockEvent event{{named, 0}};
    all_in_cycle(first, [&](const Observation &each) {
        if (event.thread_count++ < log::DeadlockEvent::max_named)
            named[event.named.size++] = {each.thread, each.latest.thread_name, each.path,
                                         each.holder->thread};
        return true;
    });
    log::post(LOG_ERR, event);
}

bool was_deadlocked(const Observation &entry) {
    return store::last_observation_of(entry.thread)->is_deadlocked;
}

// Whether two ticks in a row have seen the thread wait, with no timeout, behind the same holder.
bool is_held_up(const Observation &entry) {
    return entry.holder != nullptr && entry.is_holder_certain && !entry.awaited.has_timeout &&
           entry.ticks_behind_holder >= 2;
}

// Follows the holders from `start`. Returns a thread in the cycle that they lead to, or null if
// there is none or an earlier walk has found it.
Observation *walk_to_cycle(Observation &start) {
    Observation *each = &start;
    for (; each->walked_from == nullptr && is_held_up(*each); each = each->holder)
        each->walked_from = &start;
    return each->walked_from == &start ? each : nullptr;
}

} // namespace

void find_deadlocks(const store::Observations &table, const os::Observer &observer) {
    for (Observation *start = table.first(); start != nullptr; start = start->next) {
        Observation *first = start->walked_from == nullptr ? walk_to_cycle(*start) : nullptr;
        if (first == nullptr)
            continue;
        if (!all_in_cycle(*first, was_deadlocked)) {
            if (!is_real_cycle(*first, observer))
                continue;
            post_deadlock(*first);
        }
        first->leads_deadlock = true;
        all_in_cycle(*first, [](Observation &each) { return each.is_deadlocked = true; });
    }
}

} // namespace latmet::monitor
