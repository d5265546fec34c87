#include "monitor/holders.hpp"

#include "log/call_lines.hpp"
#include "store/thread.hpp"

namespace latmet::monitor {
namespace {

using store::Look;

bool has_not_run(const Look &look) {
    uint64_t cpu_ns = 0;
    return os::read_cpu_time(look.thread, cpu_ns) && cpu_ns == look.cpu_ns;
}

template <class Test>
bool all_in_cycle(Look &first, Test test) {
    Look *look = &first;
    do {
        if (!test(*look))
            return false;
        look = look->holder;
    } while (look != &first);
    return true;
}

// Threads that pass a lock back and forth can look like a cycle, when seen one after the other. So
// the holders are read again, at a time when none of the threads ran.
bool is_cycle_at_one_moment(Look &first, const os::Observer &observer) {
    const auto has_that_holder = [&](const Look &look) {
        os::HostLock lock;
        return find_holder(look, observer, lock) == look.latest.holder && lock == look.lock;
    };
    return all_in_cycle(first, has_that_holder) && all_in_cycle(first, has_not_run);
}

void post_deadlock(Look &first) {
    log::DeadlockedThread threads[log::max_deadlocked_threads_named];
    size_t count = 0;
    all_in_cycle(first, [&](const Look &look) {
        if (count++ < log::max_deadlocked_threads_named)
            threads[count - 1] = {look.thread, look.latest.wait.thread_name.text(), look.path,
                                  look.latest.holder};
        return true;
    });
    log::post_deadlock({threads, lesser(count, log::max_deadlocked_threads_named)}, count);
}

bool was_deadlocked(const Look &look) {
    return store::last_look_at(look.thread)->is_deadlocked;
}

// Whether it waits with no timeout, for the same lock and holder as at the tick before.
bool is_held_up(const Look &look) {
    const Look *before = store::last_look_at(look.thread);
    return look.holder != nullptr && look.lock.kind != os::LockKind::none && before != nullptr &&
           before->lock == look.lock && before->latest.holder == look.latest.holder;
}

// A thread of the cycle that the holders lead to, unless an earlier walk has been there.
Look *walk_to_cycle(Look &start) {
    Look *look = &start;
    for (; look->walked_from == nullptr && is_held_up(*look); look = look->holder)
        look->walked_from = &start;
    return look->walked_from == &start ? look : nullptr;
}

} // namespace

uint32_t find_holder(const Look &look, const os::Observer &observer, os::HostLock &lock) {
    uint32_t holder = 0;
    if (look.state == nullptr || !look.state->lock_wait.read(look.thread, lock, holder)) {
        holder = observer.holder_behind(look.latest.wait.futex, lock);
        // It has got the lock since the look.
        if (holder == look.thread && !has_not_run(look))
            holder = 0;
        if (look.latest.wait.has_timeout)
            lock = {};
    }
    return os::is_own_thread(holder) ? holder : 0;
}

void find_deadlocks(const store::Looks &looks, const os::Observer &observer) {
    for (Look *start = looks.first(); start != nullptr; start = start->next) {
        Look *first = start->walked_from == nullptr ? walk_to_cycle(*start) : nullptr;
        if (first == nullptr)
            continue;
        if (!all_in_cycle(*first, was_deadlocked)) {
            if (!is_cycle_at_one_moment(*first, observer))
                continue;
            post_deadlock(*first);
        }
        first->leads_deadlock = true;
        all_in_cycle(*first, [](Look &look) { return look.is_deadlocked = true; });
    }
}

} // namespace latmet::monitor
