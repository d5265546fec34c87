// Names, states, and rules from `latmet set`, through all that a daemon does to itself.
#include "services/stage.hpp"

#include <csignal>
#include <sys/stat.h>

using namespace test;

namespace {

// For one that has left the test's care by forking.
void end_orphan() {
    const auto pid = static_cast<pid_t>(the_service().runs.at(0).snapshot.source.pid);
    write_file("end", "");
    ck_assert(eventually([&] { return states() == "exited"; }));
    ck_assert(eventually(
        [&] { return read_file_or_empty("/proc/" + std::to_string(pid) + "/cmdline").empty(); }));
}

// `actor` is the actor, `await` waits for a command to succeed, and mounts are the script's own.
std::string script_output(const std::string &script) {
    const Outcome outcome = shell_with_private_shm("actor=" + actor_path + R"(
        await() { for _ in $(seq 2000); do "$@" >/dev/null 2>&1 && return; sleep 0.01; done; echo "never: $*"; false; }
        states() { latmet list --format csv "$@" | cut -d, -f8 | tail -n +2 | sort | xargs; }
        calls() { latmet report --format csv --columns count "$@" | grep ^call,; }
        )" + script);
    ck_assert_msg(outcome.status == 0, "%s%s", outcome.out.c_str(), outcome.err.c_str());
    return outcome.out;
}

} // namespace

TEST(a_title_does_not_change_the_name) {
    act("retitle workers 2 1 retitle calls 1 1 tick retitle calls 1 1");
    ASSERT_TEXT(the_service().name, "actor");
    ck_assert_uint_eq(total_calls(), 4);
}

TEST(exec_is_no_crash_and_keeps_the_totals_and_the_rules) {
    const Process daemon(
        actor("calls 1 1 await go exec touch between await on calls 10 1 await end", ticking));
    ck_assert(eventually([] { return total_calls() == 1; }));
    printed({"set", "pub/actor", "burst=1"});
    printed({"set", "pub/" + std::to_string(daemon.pid()), "slowest=2"});
    write_file("go", "");
    await_file("between");
    ASSERT_TEXT(states(), "live");
    write_file("on", "");
    ck_assert(eventually([] { return total_calls() == 11 && states() == "live"; }));
    ck_assert(eventually([] {
        return printed({"set", "pub"})
            .ends_with("live         burst=1\n  live         slowest=2\n");
    }));
}

TEST(becoming_a_daemon_is_no_crash) {
    act("calls 1 1 tick daemon touch between await on calls 10 1 tick await end");
    await_file("between");
    ASSERT_TEXT(states(), "live");
    write_file("on", "");
    ck_assert(eventually([] { return total_calls() == 11 && run_files_in("pub").size() == 2; }));
    ASSERT_TEXT(states(), "live");
    end_orphan();
}

TEST(forking_twice_to_become_a_daemon_is_no_crash) {
    act("calls 1 1 tick daemon orphan sleep 50 calls 10 1 tick touch up await end");
    await_file("up");
    ASSERT_TEXT(states(), "live");
    end_orphan();
}

TEST(a_daemon_that_times_nothing_after_it_forks_ends_cleanly) {
    act("calls 1 1 tick daemon sleep 50");
    ck_assert(eventually([] { return states() == "exited"; }));
    ck_assert_uint_eq(total_calls(), 1);
    usleep(100000);
}

TEST(a_master_that_becomes_a_daemon_and_times_nothing_has_not_crashed) {
    for (const char *leaving : {"daemon sleep 50", "detach ready"}) {
        act(std::string("tick ") + leaving +
            " workers 2 2 calls 1 1 tick touch ready await gone tick calls 1 1 tick await end");
        write_file("gone", "");
        ck_assert(eventually([] { return total_calls() == 4; }));
        ASSERT_TEXT(states(), "live live");
        write_file("end", "");
        ck_assert(eventually([] { return states() == "exited"; }));
        usleep(300000); // for its master
        output_of({"rm", "-r", "pub", "ready", "gone", "end"});
    }
}

TEST(an_idle_helper_in_a_session_of_its_own_does_not_hide_a_crash) {
    Process daemon(actor("tick helper gone skip 20 calls 1 1 tick touch up await never"));
    await_file("up");
    daemon.stop(SIGKILL);
    write_file("gone", "");
    usleep(300000); // for the helper
    ASSERT_TEXT(states(), "dead");
}

TEST(another_instance_from_the_same_start_script_does_not_hide_a_crash) {
    for (const std::string other : {"name=other; publish=pub", "name=one; publish=elsewhere"}) {
        ASSERT_TEXT(script_output("other='" + other + "'" + R"sh(
            mkdir pub elsewhere
            run="$actor calls 1 1 tick touch"
            setsid -w sh -c "LATMET='monitor=off; name=one; publish=pub' $run one await end &
                             echo \$! >pid
                             LATMET='monitor=off; $other' $run other await end &" >/dev/null 2>&1
            await test -e one -a -e other
            kill -9 $(cat pid)
            is_dead() { [ "$(states pub/one)" = dead ]; }
            await is_dead
            touch end
            has_ended() { ! latmet list pub elsewhere | grep -w live; }
            await has_ended
            rm -r one other end pub elsewhere)sh"),
                    "");
    }
}

TEST(a_restart_that_forks_twice_does_not_hide_a_crash) {
    act("daemon orphan calls 1 1 tick touch down crash");
    await_file("down");
    ck_assert(eventually([] { return states() == "dead"; }));
    act("daemon orphan sleep 50 calls 1 1 tick touch up await end");
    await_file("up");
    ASSERT_TEXT(states(), "dead live");
    write_file("end", "");
    usleep(300000);
}

TEST(a_reload_by_fork_and_exec_is_no_crash_whichever_comes_first) {
    for (const char *script :
         {"lead calls 1 1 tick reload . sleep 50 calls 10 1 tick touch done await end",
          "calls 1 1 tick reload ready calls 10 1 tick touch ready await gone tick touch done "
          "await end"}) {
        act(script);
        write_file("gone", "");
        await_file("done");
        ASSERT_TEXT(states(), "live");
        ck_assert_uint_eq(total_calls(), 11);
        end_orphan();
        output_of({"rm", "-r", "pub", "done", "gone", "end"});
    }
}

TEST(a_run_with_a_successor_leaves_no_crash_in_the_history) {
    for (const std::string leaving : {"daemon", "lead reload ."}) {
        act("calls 1 1 tick " + leaving + " await gone tick live 3 1 touch done await end");
        write_file("gone", "");
        await_file("done");
        ck_assert(!service_files(".past").empty() && service_files(".crash").empty());
        ASSERT_LACKS(printed({"report", "pub"}), "crashed");
        end_orphan();
        output_of({"rm", "-r", "pub", "done", "gone", "end"});
    }
}

TEST(a_reload_is_never_listed_as_a_crash_however_its_two_processes_are_delayed) {
    const std::string successor = " await on calls 10 1 tick touch done await end";
    for (const std::string &script :
         {// The old process is overdue to publish when it forks.
          "lead set period=1ms calls 1 1 tick sleep 1100 reload ." + successor,
          // It lingers for longer than a handover lasts.
          "lead calls 1 1 tick sleep 20 spawn await ready skip 20 tick _exit then exec touch "
          "ready" +
              successor,
          // It publishes for the first time after its successor has.
          "spawn await ready calls 1 1 tick _exit then exec tick touch ready" + successor,
          // It ends between two of its successor's ticks.
          "calls 1 1 tick reload ready tick touch ready" + successor}) {
        act(script);
        ASSERT_TEXT(states(), "live");
        write_file("on", "");
        await_file("done");
        ASSERT_TEXT(states(), "live");
        ck_assert_uint_eq(total_calls(), 11);
        ck_assert_uint_eq(run_files_in("pub").size(), 2);
        end_orphan();
        output_of({"rm", "-rf", "pub", "ready", "on", "done", "end"});
    }
}

TEST(a_worker_that_cannot_see_its_master_does_not_hide_the_crash_of_the_last) {
    require_root();
    ASSERT_TEXT(script_output(R"(chmod 777 .; mount -t proc -o hidepid=2 proc /proc
        LATMET='publish=on; monitor=off' $actor workers 2 1 setuid 4242 calls 1 1 tick crash; states)"),
                "dead dead\n");
}

TEST(a_master_that_leaves_its_workers_behind_has_crashed) {
    Process master(
        actor("tick workers 2 2 calls 1 1 tick await gone tick calls 1 1 tick await end"));
    ck_assert(eventually([] { return total_calls() == 2; }));
    master.stop(SIGKILL);
    write_file("gone", "");
    ck_assert(eventually([] { return total_calls() == 4; }));
    ASSERT_TEXT(states(), "dead live live");
    write_file("end", "");
    ck_assert(eventually([] { return states() == "dead exited"; }));
    usleep(100000);
}

TEST(a_master_whose_workers_never_tick_is_live_until_it_ends) {
    Process master(actor("workers 1000000 1 calls 1 1 sleep 20"));
    ck_assert(eventually([] { return total_calls() > 2; }));
    ASSERT_TEXT(states(), "live");
    master.stop(SIGKILL);
    ck_assert(eventually([] { return states() == "exited"; }));
    usleep(200000); // for its last worker
}

TEST(a_crash_stays_in_the_list_after_a_quick_restart) {
    act("calls 1 1 tick crash");
    const Process next(actor("calls 1 1 tick touch up await never"));
    await_file("up");
    ASSERT_TEXT(states(), "dead live");
}

TEST(the_last_to_go_decides_between_exited_and_dead) {
    Process master(actor("tick touch up await never"));
    await_file("up");
    act("calls 1 1");
    master.stop(SIGKILL);
    ck_assert(the_service().state == latmet::service::Liveness::dead);
    act("calls 1 1");
    ck_assert(the_service().state == latmet::service::Liveness::exited);
}

TEST(rules_reach_the_first_call_of_later_workers) {
    const Process early(actor("calls 1 1 await never", ticking));
    ck_assert(eventually([] { return total_calls() == 1 && states() == "live"; }));
    printed({"set", "pub/actor", "call:limit=1ms"});
    act("workers 3 1 calls 1 5000", "log=none");
    ASSERT_NEAR(cell("call", "slow_count", {"pub"}), 3);
}

TEST(only_the_first_worker_of_a_new_master_logs_the_rules_that_it_takes_over) {
    const Process early(actor("calls 1 1 await never", ticking));
    ck_assert(eventually([] { return total_calls() == 1 && states() == "live"; }));
    printed({"set", "pub/actor", "burst=1"});
    const std::string log = act("workers 3 1 calls 1 1");
    ASSERT_CONTAINS(log, "latmet: taking over the rules burst=1: ");
    ck_assert_uint_eq(lines_of(log).size(), 1);
}

TEST(rules_wait_for_the_next_worker_of_an_idle_master_and_not_for_a_restart) {
    Process master(actor("gate go 0 workers 2 1 calls 1 5000", "log=none"));
    ck_assert(eventually([] { return total_calls() == 1 && states() == "exited"; }));
    ASSERT_CONTAINS(printed({"set", "pub/actor", "call:limit=1ms"}), "no process runs now");
    write_file("go", "");
    master.wait();
    ASSERT_TEXT(rows("count,slow_count", {"pub"}), "call,2,1");
    act("sleep 20 calls 1 5000 tick calls 2 5000");
    ASSERT_TEXT(rows("count,slow_count", {"pub"}), "call,3,0");
}

TEST(a_rule_for_one_pid_overrides_those_of_its_service_until_the_next) {
    const Process first(actor("calls 1 1 await never", ticking));
    const Process second(actor("calls 1 1 await never", ticking));
    ck_assert(eventually([] { return total_calls() == 2 && states() == "live live"; }));
    const std::string pid = "pub/" + std::to_string(first.pid());
    const std::string other = "pub/" + std::to_string(second.pid());
    printed({"set", "pub/actor", "burst=1; slowest=1"});
    printed({"set", pid, "burst=2; slowest=default"});
    ASSERT_CONTAINS(printed({"set", other}), "burst=1\n  live         slowest=1\n");
    ck_assert(printed({"set", pid}).ends_with("period=10ms\n  live         burst=2\n"));
    printed({"set", "pub/actor", "burst=3"});
    ck_assert(printed({"set", pid}).ends_with("period=10ms\n  live         burst=3\n"));
    printed({"set", "--clear", other});
    ASSERT_LACKS(printed({"set", other}), "live");
}

TEST(a_daemon_that_drops_root_in_roots_directory_is_mute_and_says_why) {
    require_root();
    Process daemon(actor("calls 1 1 tick setuid 4242 calls 1 1 tick tick await end"));
    ck_assert(eventually([&] { return !daemon.err().empty() && states() == "mute"; }));
    ASSERT_CONTAINS(printed({"list", "pub"}),
                    "is mute: it changed its user, and may not write to pub: Permission denied");
    ASSERT_CONTAINS(test::latmet({"report", "pub"}).err, "the latest calls of pid");
    write_file("end", "");
    ck_assert_uint_eq(lines_of(daemon.wait().err).size(), 1);
    ASSERT_TEXT(states(), "exited");
    ASSERT_CONTAINS(test::latmet({"report", "pub"}).err, "1 run ended unable to publish");
}

TEST(a_daemon_that_drops_root_before_it_first_publishes_is_listed_too) {
    require_root();
    mkdir("pub", 0755);
    mkdir("other", 0755);
    const Process daemon(actor("setuid 4242 calls 1 1 await never", ticking));
    ck_assert(eventually([] { return states() == "mute"; }));
    ASSERT_CONTAINS(printed({"list", "pub/actor"}),
                    "is mute: it has never been able to write to its directory: Permission denied");
    ASSERT_TEXT(states("other"), "");
    chmod("pub", 01777);
    ck_assert(eventually([] { return states() == "live"; }));
}

TEST(a_daemon_that_drops_root_goes_on_in_its_new_users_directory_and_counts_once) {
    require_root();
    ASSERT_TEXT(script_output(R"(chmod 777 .
        LATMET='publish=on; monitor=off' $actor calls 1 1 tick setuid 4242 calls 10 1 tick touch up await end &
        await test -e up; states; calls actor; latmet list --format csv | cut -d, -f3
        touch end; wait; states)"),
                "live\ncall,11\nuid\n4242\nexited\n");
}

TEST(rules_for_a_name_stay_in_force_when_a_worker_drops_root) {
    require_root();
    ASSERT_TEXT(script_output(R"(chmod 777 .
        LATMET='publish=on; period=10ms; log=none' $actor calls 1 1 await go workers 2 1 \
            setuid 4242 calls 1 5000 flush calls 1 5000 &
        await calls actor; latmet set actor call:limit=1ms >/dev/null
        touch go; wait; latmet report --format csv --columns slow_count actor | grep ^call,)"),
                "call,4\n");
}

TEST(clearing_rules_reaches_a_root_masters_next_worker) {
    require_root();
    ASSERT_TEXT(script_output(R"(chmod 777 .
        LATMET='publish=on; period=10ms; log=none' $actor calls 1 1 await go gate on 0 workers 2 1 \
            setuid 4242 calls 1 5000 touch done &
        await calls actor; latmet set actor call:limit=1ms >/dev/null
        touch go; await test -e done; sleep 0.3; latmet set --clear actor >/dev/null
        touch on; wait; latmet report --format csv --columns count,slow_count actor | grep ^call,)"),
                "call,3,1\n");
}

TEST(a_daemon_in_a_chroot_is_mute_and_makes_nothing_there) {
    require_root();
    mkdir("jail", 0755);
    const Process daemon(actor("calls 1 1 tick chroot jail tick touch up await never"));
    await_file("up");
    ASSERT_TEXT(states(), "mute");
    ASSERT_CONTAINS(printed({"list", "--format=csv", "pub"}), "it changed its root directory");
    ck_assert(files_in("jail").empty());
}

TEST(on_overlayfs_live_runs_stay_live_even_if_the_host_closes_its_descriptors) {
    if (shell_with_private_shm(
            "cd /dev/shm; mkdir l u w m; mount -t overlay o -o lowerdir=l,upperdir=u,workdir=w m")
            .status != 0)
        skip("overlayfs cannot be mounted here");
    ASSERT_TEXT(script_output(R"(cd /dev/shm; mkdir l u w m
        mount -t overlay o -o lowerdir=l,upperdir=u,workdir=w m
        export LATMET="publish=$PWD/m; monitor=off"
        LATMET="$LATMET; monitor=on; period=10ms" $actor calls 1 1 close await never & first=$!
        $actor calls 10 1 tick close touch closed await on calls 10 1 tick touch up await never & second=$!
        await test -e closed; await latmet report m/$first
        $actor workers 20 1 calls 100 1
        touch on; await test -e up; states m; calls m
        kill -9 $first $second; wait || true; states m)"),
                "live live\ncall,2021\ndead dead\n");
}

TEST(a_container_is_read_and_tuned_through_proc) {
    ASSERT_TEXT(script_output(R"(
        LATMET='publish=on; period=10ms' unshare -m sh -c "mount -t tmpfs none /dev/shm; exec $actor calls 1 1 await end" &
        inside=/proc/$!/root/dev/shm/latmet-0
        await latmet report $inside/actor; await latmet report $inside/$!; states $inside
        latmet set $inside/actor burst=1 | cut -d: -f2; touch end; wait)"),
                "live\n in force\n");
}
