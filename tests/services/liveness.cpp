// The verdicts on a run and on a service, for each combination of facts.
#include "service/liveness.hpp"
#include "support/runner.hpp"

using namespace latmet;
using namespace latmet::service;

namespace {

constexpr LockState held(Note::Kind note = Note::none) {
    return {true, true, true, {note}};
}

constexpr LockState freed(Note::Kind note = Note::none) {
    return {true, false, true, {note}};
}

// Last published at 100 s, with a period of 1 s, by process 50 of session 40.
Heading ticked() {
    Heading shard;
    shard.time_ns = 100 * second;
    shard.due_ns = 102 * second;
    shard.process = 5050;
    shard.command = 7;
    shard.session = 40;
    return shard;
}

Heading settled(LockState lock) {
    Heading shard = ticked();
    settle(shard, lock);
    return shard;
}

Heading crash_and_exit(uint64_t exit_second, bool exit_was_alone) {
    Heading sum = settled(freed());
    sum.ended_ns = exit_second * second;
    sum.cleared_ns = exit_was_alone ? sum.ended_ns : 0;
    return sum;
}

} // namespace

TEST(a_runs_liveness_follows_from_its_facts) {
    const struct {
        RunFacts facts;
        Liveness verdict;
    } table[] = {
        {{held(), 4 * second, second}, Liveness::live},
        {{held(), 5 * second, second}, Liveness::stopped},
        {{held(), 1000 * second, never}, Liveness::live},
        {{held(Note::ended)}, Liveness::live},
        {{held(Note::mute), 5 * second, second}, Liveness::mute},
        {{held(Note::mute_as_new_user)}, Liveness::mute},
        {{held(Note::mute_in_new_root)}, Liveness::mute},
        {{freed()}, Liveness::dead},
        {{freed(), 0, never, Successor::publishing}, Liveness::exited},
        {{LockState()}, Liveness::dead},
        {{freed(Note::mute)}, Liveness::dead},
        {{freed(Note::ended)}, Liveness::exited},
        {{freed(Note::ended_mute)}, Liveness::exited},
        {{freed(Note::moved)}, Liveness::exited},
        {{freed(), 0, second, Successor::awaited}, Liveness::live},
        {{freed(Note::ended), 0, second, Successor::awaited}, Liveness::live},
        {{freed(), 0, second, Successor::other_program}, Liveness::exited},
    };
    for (const auto &row : table)
        ck_assert_msg(liveness_of(row.facts) == row.verdict, "row %td", &row - table);
}

TEST(a_services_state_follows_from_its_facts) {
    constexpr Liveness none = Liveness::exited;
    const struct {
        ServiceFacts facts;
        Liveness verdict;
        bool has_moved = false;
    } table[] = {
        {{settled(held()), 1, Liveness::stopped}, Liveness::stopped},
        {{settled(held()), 1, none}, Liveness::live},
        {{settled(freed()), 2, Liveness::mute}, Liveness::mute},
        {{settled(freed()), 1, Liveness::dead}, Liveness::dead},
        {{settled(freed()), 2, none, false, true}, Liveness::dead},
        {{settled(freed(Note::ended)), 1, Liveness::dead}, Liveness::exited},
        {{settled(freed(Note::ended)), 1, none, false, true}, Liveness::exited},
        {{settled(freed(Note::ended)), 2, none, false, true}, Liveness::live},
        {{settled(freed(Note::moved)), 2, none, false, true}, Liveness::exited, true},
        {{settled({}), 1, none}, Liveness::exited},
        {{settled({}), 1, none, true}, Liveness::live},
        {{crash_and_exit(99, true), 2}, Liveness::dead},
        {{crash_and_exit(101, false), 2}, Liveness::dead},
        {{crash_and_exit(101, true), 2}, Liveness::exited},
        {{crash_and_exit(103, false), 2}, Liveness::exited},
        {{Heading(), 0, Liveness::dead}, Liveness::dead},
    };
    for (const auto &row : table) {
        const ServiceState state = state_of(row.facts);
        ck_assert_msg(state.liveness == row.verdict && state.has_moved == row.has_moved, "row %td",
                      &row - table);
    }
}

TEST(a_successor_is_told_from_a_restart_by_its_session_and_group) {
    const os::Process init{.pid = 1, .token = 11, .session = 1};
    const os::Process shell{.pid = 40, .token = 4040, .session = 40};
    const struct {
        const char *what;
        uint64_t group, session, started_second;
        bool is_only_forked;
        os::Process parent;
        bool is_orphan;
    } table[] = {
        {"daemon(3)", 60, 60, 101, true, init, true},
        {"a reload", 40, 40, 101, false, init, true},
        {"a group leader's reload", 50, 40, 101, false, shell, true},
        {"a restart by systemd", 60, 60, 101, false, init, false},
        {"a restart by the shell", 60, 40, 101, false, shell, false},
        {"a later start", 60, 60, 103, true, init, false},
        {"an old helper", 60, 60, 89, true, init, false},
    };
    for (const auto &row : table) {
        const os::Process process{.pid = 60,
                                  .parent_pid = row.parent.pid,
                                  .token = 6060,
                                  .group = row.group,
                                  .session = row.session,
                                  .started_ns = row.started_second * second,
                                  .command = 7,
                                  .is_only_forked = row.is_only_forked};
        ck_assert_msg(may_be_orphan_of(process, row.parent, 50, ticked()) == row.is_orphan, "%s",
                      row.what);
    }
}
