#include "runtime/fork.hpp"

#include "log/sink.hpp"
#include "monitor/peers.hpp"
#include "os/health.hpp"
#include "os/mapped_lock.hpp"
#include "report/due_lines.hpp"
#include "report/run.hpp"
#include "runtime/threads.hpp"
#include "runtime/tick.hpp"
#include "service/publisher.hpp"
#include "stacks/stacks.hpp"
#include "store/holds.hpp"
#include "store/inheritance.hpp"

namespace latmet::runtime {
namespace {

// It takes no lock: a thread that holds one of the host's may be about to need ours.
void before_fork() {
    os::note_fork_step();
    log::before_fork();
}

void after_fork_in_parent() {
    os::note_fork_step();
    log::after_fork_in_parent();
    tell_of_fork();
    // The sink could block, or need a lock that the host's handlers still hold. So lines that were
    // put off for the fork are left to the next timed call.
    if (log::queued_lines() != 0)
        report::rouse_rows();
}

// Many children only exec, so whatever can wait does so until the first timed call.
void after_fork_in_child() {
    const os::KeepErrno errno_kept;
    os::begin_fork_generation();
    log::after_fork_in_child();
    log::restart_process_allowances();
    store::note_fork();
    store::keep_own_holds();
    stacks::after_fork_in_child();
    monitor::forget_request_for_peer();
    report::delegate_averages(nullptr);
    report::restart_run();
    forget_threads();
    service::forget_published_files();
}

} // namespace

void watch_forks() {
    if (pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) != 0)
        os::health.failures.add_fetch(1);
}

} // namespace latmet::runtime
