#include "monitor/other_processes.hpp"

#include "monitor/stuck.hpp"
#include "os/seccomp.hpp"
#include "os/shared_memory.hpp"

namespace latmet::monitor {
namespace {

using store::Observation;

// The holder's calls are in its own log, but its name may be all that a reader needs.
void name_process(uint32_t thread, store::Wait &wait, Allocator allocator) {
    const os::ThreadName name = os::read_name_of_other(thread);
    if (Text text = name.text(); allocator.keep(text))
        wait.holder_name = text;
}

// Whether a process in another PID namespace could have the lock. Anonymous memory reaches a
// namespace through its first process.
bool may_cross_namespaces(const os::SharedByte &lock, const os::Observer &observer) {
    return lock.sharing != os::Sharing::inherited || !observer.sees_threads() ||
           os::shares(1, lock);
}

void look_up_owner(Observation &waiter, const os::Observer &observer, Allocator allocator) {
    const store::Awaited &awaited = waiter.awaited;
    const uint32_t owner = awaited.state.owner;
    const os::SharedByte lock =
        os::may_read_files() ? os::shared_byte_at(awaited.lock.address) : os::SharedByte();
    if (os::is_own_thread(owner)) {
        waiter.latest.holder = owner;
        waiter.is_holder_certain = lock.sharing == os::Sharing::none ||
                                   store::has_declared_hold(owner, awaited.resource) ||
                                   !may_cross_namespaces(lock, observer);
        return;
    }
    uint64_t pid = 0;
    const bool is_shared = lock.sharing > os::Sharing::none;
    if (!is_shared || !observer.sees_threads() || !os::shares(owner, lock) ||
        !os::ProcLines(os::open_proc_of_other({owner, "status"})).find_number("Tgid:", pid))
        return;
    waiter.latest.holder = owner;
    waiter.latest.holder_pid = pid;
    name_process(owner, waiter.latest, allocator);
}

bool waits_for_file_lock(const Observation &entry) {
    return entry.latest.locked_descriptor >= 0 && !entry.latest.has_holder();
}

// The last round's holder, if the thread is in the same wait and that process still has the lock.
// The kernel wakes only some of a lock's waiters when it changes hands.
os::FileLockHolder recall_file_lock_holder(const Observation &entry) {
    const Observation *before = store::last_observation_of(entry.thread);
    const bool is_current = before != nullptr && before->file_lock.pid != 0 &&
                            before->usage.cpu_ns == entry.usage.cpu_ns &&
                            os::still_holds(before->file_lock);
    return is_current ? before->file_lock : os::FileLockHolder();
}

} // namespace

void check_shared_owner(Observation &waiter, const store::Observations &table,
                        const os::Observer &observer, Allocator allocator) {
    const auto has_same_answer = [&](const Observation &other) {
        return other.awaited.resource == waiter.awaited.resource &&
               other.awaited.state.owner == waiter.awaited.state.owner &&
               other.thread != waiter.awaited.state.owner;
    };
    // Reading a process's mappings is slow, so the waiters for one lock share the answer.
    const Observation *earlier = table.first();
    while (earlier != &waiter && !has_same_answer(*earlier))
        earlier = earlier->next;
    if (earlier == &waiter) {
        look_up_owner(waiter, observer, allocator);
    } else {
        waiter.latest.holder = earlier->latest.holder;
        waiter.latest.holder_pid = earlier->latest.holder_pid;
        waiter.latest.holder_name = earlier->latest.holder_name;
        waiter.is_holder_certain = earlier->is_holder_certain;
    }
    // Two containers that run the same program have the same IDs, so that is the likelier reason.
    if (waiter.latest.holder == waiter.thread && !waiter.is_holder_certain)
        waiter.latest.holder = 0;
}

void find_file_lock_holders(const store::Observations &table, bool may_search,
                            Allocator allocator) {
    os::FileLocks locks;
    os::FileLockHolder last_found;
    os::FileLockHolder last_checked;
    for (Observation *entry = table.first(); entry != nullptr; entry = entry->next) {
        if (!waits_for_file_lock(*entry))
            continue;
        store::Wait &wait = entry->latest;
        wait.resource = static_cast<uint64_t>(wait.locked_descriptor) + 1;
        os::FileLockHolder holder;
        if (may_search && is_stuck_line_due(entry->thread, wait.to_ns)) {
            locks.read_once(allocator);
            holder =
                locks.holder_for(entry->thread, wait.locked_descriptor, wait.syscall == "flock");
            if (holder != last_found) {
                last_checked = last_found = holder;
                os::find_descriptor_of(last_checked);
            }
            holder = entry->has_not_run() ? last_checked : os::FileLockHolder();
        } else {
            holder = recall_file_lock_holder(*entry);
        }
        if (holder.pid == 0)
            continue;
        entry->file_lock = holder;
        wait.holder_pid = holder.pid;
        wait.holders = holder.count > 1 ? holder.count : 0;
        name_process(holder.pid, wait, allocator);
    }
}

} // namespace latmet::monitor
