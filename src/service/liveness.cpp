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
    if (lock.is_held || shard.ended_ns != 0 || shard.moved_ns != 0)
        return;
    shard.runs_cut_short = lock.note.is_mute() || lock.note.kind == Note::ended_mute ? 1 : 0;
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

bool started_in_handover(const os::Process &process, const Heading &shard) {
    return process.command == shard.command && process.started_ns <= shard.due_ns &&
           saturating_add(process.started_ns, handover_ns) >= shard.time_ns;
}

// A supervisor's restart of the daemon must not pass. Such a process has its parent in its own
// session, or has a new session and a fresh exec. It is never in the group that the last one led.
bool may_be_orphan_of(const os::Process &process, const os::Process &parent, uint64_t pid,
                      const Heading &shard) {
    const bool is_in_its_session =
        process.session != process.pid && process.session == shard.session;
    const bool is_in_its_group = process.group == pid && process.pid != pid;
    const bool has_lost_its_parent =
        parent.session != process.session && (process.is_only_forked || is_in_its_session);
    return started_in_handover(process, shard) && parent.token != shard.process &&
           (has_lost_its_parent || is_in_its_group);
}

} // namespace latmet::service
