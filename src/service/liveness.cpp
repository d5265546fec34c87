#include "service/liveness.hpp"

namespace latmet::service {

Liveness liveness_of(const RunFacts &run) {
    if (run.successor == Successor::awaited)
        return Liveness::live;
    if (!run.lock.is_held) {
        const bool has_left = run.lock.note.is_farewell() || run.successor != Successor::none;
        return has_left ? Liveness::exited : Liveness::dead;
    }
    if (run.lock.note.is_mute())
        return Liveness::mute;
    const bool has_missed_three_periods =
        saturating_subtract(run.silent_ns, second) / 3 > run.period_ns;
    return has_missed_three_periods ? Liveness::stopped : Liveness::live;
}

void settle(Heading &shard, const LockState &lock) {
    shard.live_runs = lock.is_held ? 1 : 0;
    // A run goes on after a flush, but writes nothing after a shard that has no next one due.
    const bool was_last = shard.due_ns == 0 && shard.ended_ns != 0;
    shard.runs_cut_short = !lock.is_held && !was_last && lock.note.tells_of_loss() ? 1 : 0;
    if (lock.is_held || shard.ended_ns != 0 || shard.moved_ns != 0)
        return;
    if (lock.note.kind == Note::moved) {
        shard.moved_ns = shard.time_ns;
    } else if (lock.note.is_farewell()) {
        shard.ended_ns = shard.time_ns;
        shard.due_ns = 0;
    } else if (!lock.exists) {
        shard.ended_ns = shard.time_ns; // a successor has removed the lock
    } else {
        shard.crashed_ns = shard.time_ns;
        shard.crashed_by_ns = shard.due_ns;
    }
}

// A crash is known only to lie between two times. A run that exited between them was the last to go
// only if it saw for itself that no other run was left.
bool has_crashed(const Heading &sum) {
    return sum.crashed_ns > sum.cleared_ns && sum.crashed_by_ns >= sum.ended_ns;
}

ServiceState state_of(const ServiceFacts &service) {
    const Heading &sum = service.sum;
    const bool has_listed_run = service.best_run < Liveness::dead;
    if (sum.live_runs == 0 && service.awaits_successor)
        return {Liveness::live, false, "its successor has yet to publish"};
    // A shard's run may have come since the runs' files were listed.
    if (has_listed_run || sum.live_runs != 0)
        return {has_listed_run ? service.best_run : Liveness::live};
    const bool has_no_heading = sum.time_ns == 0; // every file of the service is damaged
    if (has_crashed(sum) || (has_no_heading && service.best_run == Liveness::dead))
        return {Liveness::dead};
    if (sum.moved_ns != 0 && sum.moved_ns >= sum.time_ns)
        return {Liveness::exited, true};
    // Workers that live less than a period are never seen running.
    if (service.shards > 1 && service.master_lives)
        return {Liveness::live, false, "its master lives, and no worker is publishing just now"};
    return {Liveness::exited};
}

Note note_of_late_fork(uint64_t silent_ns) {
    uint8_t bits = 1;
    while (silent_ns / millisecond >> bits != 0)
        bits++;
    return {Note::none, bits};
}

Heading allowing_for_late_fork(Heading shard, const LockState &lock) {
    constexpr uint8_t most_bits = 40;
    if (lock.note.kind == Note::none && lock.note.error != 0 && lock.note.error <= most_bits)
        shard.due_ns = saturating_add(shard.due_ns, millisecond << lock.note.error);
    return shard;
}

// A child that was only forked, long before the run ended, is a worker. One that has executed the
// program again is a successor, however long the run then took to leave.
bool started_in_handover(const os::Process &process, const Heading &shard) {
    const bool is_recent = saturating_add(process.started_ns, handover_ns) >= shard.time_ns;
    const bool has_executed_since = !process.is_only_forked && process.started_ns >= shard.began_ns;
    return process.command == shard.command && process.started_ns <= shard.due_ns &&
           (is_recent || has_executed_since);
}

// A supervisor's restart of the daemon must not pass. Such a process has its parent in its own
// session, or has a new session and a fresh exec. It is never in the group that the last one led.
bool may_be_orphan_of(const os::Process &process, const os::Process &parent, uint64_t pid,
                      const Heading &shard) {
    const bool is_in_its_session =
        process.session != process.pid && process.session == shard.session;
    const bool is_in_its_group = process.group == pid && process.pid != pid;
    // Orphans pass to pid 1, so only a fork of pid 1 itself is known to be its worker.
    const bool is_its_sibling = shard.master_pid != 0 && process.parent_pid == shard.master_pid &&
                                (process.is_only_forked || process.parent_pid != 1);
    const bool has_lost_its_parent = !is_its_sibling && parent.session != process.session &&
                                     (process.is_only_forked || is_in_its_session);
    return started_in_handover(process, shard) && parent.token != shard.process &&
           (has_lost_its_parent || is_in_its_group);
}

} // namespace latmet::service
