#include "service/publisher.hpp"

#include "log/sink.hpp"
#include "os/health.hpp"
#include "os/memory.hpp"
#include "os/user.hpp"
#include "report/run.hpp"
#include "report/snapshot.hpp"
#include "service/live_settings.hpp"
#include "service/member.hpp"
#include "service/publication.hpp"
#include "service/silence.hpp"
#include "service/succession.hpp"
#include "service/users.hpp"
#include "settings/values.hpp"
#include "store/first_call.hpp"

#include <unistd.h>

namespace latmet::service {
namespace {

// How long a publication waits for a process that switches users to be root again.
constexpr uint64_t monitors_patience_ns = 500 * millisecond;
constexpr uint64_t last_words_patience_ns = 100 * millisecond;

struct State {
    bool has_ever_failed = false;
    bool has_been_moved = false;
    bool has_looked_for_rules = false;
    uint32_t last_uid = 0; // as which it last tried to publish
};

constinit State state;
constinit Presence presence;

// During `monitor_delay`, a fork child has calls although timing has not begun.
bool has_recorded() {
    if (store::timing_has_begun.load_relaxed())
        return true;
    os::Scratch memory;
    stats::Snapshot snapshot;
    return report::take_snapshot(snapshot, memory.allocator()) &&
           !(snapshot.timers.empty() && snapshot.counters.empty());
}

void leave_notes(const Fault &fault, const Destination &destination) {
    const auto error = static_cast<uint8_t>(-fault.error);
    const bool is_unseen =
        fault.error != 0 && !presence.lock.is_taken() && !presence.former_lock.is_taken();
    set_thread_note(is_unseen ? error : 0, destination);
    if (fault.error != 0)
        presence.lock.leave({Note::mute, error});
    if (fault.error != 0 || presence.has_new_root) {
        presence.former_lock.leave(
            {presence.has_new_root ? Note::mute_in_new_root : Note::mute_as_new_user, error});
    } else {
        presence.former_lock.leave({Note::moved});
        presence.former_lock.release();
    }
}

Fault try_as_user(const Destination &destination, const stats::Source &source, Occasion occasion,
                  bool is_switching, uint64_t patience_ns) {
    const os::OnlyAsUser only_as_user(destination.uid,
                                      is_switching ? os::GuardedCalls::naming_any_file
                                                   : os::GuardedCalls::making_directories,
                                      os::monotonic_ns() + (is_switching ? patience_ns : 0));
    const Fault fault = publish_once(presence, destination, source, occasion);
    // No later tick will make up for a last word that fails.
    const bool tries_again = fault.error != 0 && occasion != Occasion::tick;
    return tries_again ? publish_once(presence, destination, source, occasion) : fault;
}

int publish_at(const Destination &destination, const stats::Source &source, Occasion occasion,
               bool is_switching = false, uint64_t patience_ns = 0) {
    const uint64_t failures_before = os::health.failures.load_relaxed();
    remember_destination(destination, presence.root.inode != 0);
    presence.next_tick_due_ns.store_relaxed(0);
    const Fault fault = try_as_user(destination, source, occasion, is_switching, patience_ns);
    leave_notes(fault, destination);
    // A failed system call has been counted already, and a refusal has not.
    if (fault.error != 0 && os::health.failures.load_relaxed() == failures_before)
        os::health.failures.add_fetch(1);
    // In a process that switches users, failures come and go all the time.
    // A setuid can spoil the last publication of the old user, which must not hide the new one's.
    const bool fails_again = presence.is_failing && state.last_uid == destination.uid;
    const bool has_said_so = is_switching ? state.has_ever_failed : fails_again;
    state.last_uid = destination.uid;
    if (fault.error != 0 && !has_said_so) {
        format::ShortString<127> cause;
        cause << fault.text();
        if (presence.former_lock.is_taken())
            cause << ", since this process changed its "
                  << (presence.has_new_root ? "root" : "user");
        log::post_trouble("cannot publish to", destination.directory, cause.text());
    }
    presence.is_failing = fault.error != 0;
    state.has_ever_failed = state.has_ever_failed || presence.is_failing;
    return fault.error;
}

void release_locks() {
    presence.former_lock.leave({Note::ended_mute});
    presence.lock.release();
    presence.former_lock.release();
}

// Ends the run's part in its service. A gap is the better record of a failure, since a note counts
// only if the run has a shard and its lock is still in place.
void let_go(bool has_published) {
    if (!has_published && leave_gap_for_this_run() != 0) {
        presence.lock.leave({Note::ended_mute});
    } else if (!has_published && presence.lock.is_taken()) {
        presence.lock.leave({Note::ended});
        remove_run_files(os::File(presence.destination.open()).descriptor(),
                         presence.destination.stem);
    }
    release_locks();
}

bool publish_last_at_current_destination(Occasion occasion) {
    os::Scratch memory;
    stats::Source source;
    return presence.lock.is_taken() && report::read_source(source, memory.allocator()) &&
           publish_at(presence.destination, source, occasion) == 0;
}

void move_away() {
    // What the run cannot publish here, it publishes in its next service.
    if (!publish_last_at_current_destination(Occasion::move))
        presence.lock.leave({Note::moved});
    release_locks();
    // Settings often come late, and then all the run's calls belong under the new name. Only the
    // first move carries them, since a later one may lead back to a service that has them already.
    end_shard(state.has_been_moved ? Carry::nothing : Carry::everything);
    state.has_been_moved = true;
    presence.root = {};
}

// For a lack of memory that comes before the destination is known.
int fail_for_memory() {
    if (!presence.is_failing)
        log::post_trouble("cannot publish", {}, os::describe_error(ENOMEM));
    presence.is_failing = true;
    return -ENOMEM;
}

int publish(Occasion occasion, User user, uint64_t patience_ns) {
    os::Scratch memory;
    stats::Source source;
    auto *room = memory.allocator().make<Destination>(); // too large for the host's stack
    if (room == nullptr)
        return fail_for_memory();
    Destination &destination = *room;
    const bool found = destination.find(user.uid, source, memory.allocator());
    // publish=off names no directory, which must not be taken to mean the default one.
    if (!destination.is_wanted) {
        withdraw();
        return 0;
    }
    if (!found)
        return fail_for_memory();
    if (presence.lock.is_taken() && destination != presence.destination &&
        destination.uid == presence.destination.uid)
        move_away();
    return publish_at(destination, source, occasion, user.is_switching, patience_ns);
}

int publish_last_word(Occasion occasion) {
    const User user = choose_user(false);
    // A run that has never published as root could not even say that its calls are missing.
    const bool takes_any_user = user.is_switching && !presence.lock.is_taken();
    return publish(occasion, takes_any_user ? User{geteuid()} : user, last_words_patience_ns);
}

// Visits the service that this run would join, if that exists. It creates nothing.
template <class Visit>
void visit_service_to_be(Visit visit) {
    os::Scratch memory;
    stats::Source source;
    auto *room = memory.allocator().make<Destination>();
    if (room == nullptr)
        return;
    Destination &destination = *room;
    if (!destination.find(choose_user(false).uid, source, memory.allocator()) ||
        !destination.is_wanted)
        return;
    remember_destination(destination, presence.root.inode != 0);
    const os::File directory(destination.open());
    if (directory.error() != 0 || !destination.refusal_of(directory).empty())
        return;
    const ServiceDirectory service(directory.descriptor(), destination.name(), destination.uid);
    if (service.error() == 0)
        visit(service);
}

bool has_become_a_daemon() {
    bool has = false;
    if (has_publishing_ancestor())
        visit_service_to_be(
            [&](const ServiceDirectory &service) { has = succeeds_publishing_ancestor(service); });
    return has;
}

} // namespace

bool is_publishing_wanted() {
    return settings::process_values(settings::InForce()).publish;
}

bool publish_run(Caller caller) {
    if (!is_publishing_wanted()) {
        withdraw();
        return true;
    }
    const User user = choose_user(true);
    if (!user.is_unsettled)
        publish(Occasion::tick, user, caller == Caller::monitor ? monitors_patience_ns : 0);
    return !user.is_unsettled;
}

int flush_run() {
    const int error = is_publishing_wanted() ? publish_last_word(Occasion::flush) : 0;
    // Otherwise the run's note says that it is mute, which counts as a loss if it ends so.
    if (error != 0 && !(has_shard() && presence.lock.can_hold_note()))
        leave_gap_for_this_run();
    return error;
}

void leave_at_exit() {
    if (!is_publishing_wanted())
        return withdraw();
    if (presence.lock.is_taken() || presence.former_lock.is_taken() || has_recorded() ||
        has_become_a_daemon())
        let_go(publish_last_word(Occasion::exit) == 0);
}

void withdraw() {
    if (presence.lock.is_taken() || presence.former_lock.is_taken()) {
        let_go(publish_last_at_current_destination(Occasion::exit));
        end_shard(Carry::nothing);
        presence.root = {};
    }
    forget_destination();
}

bool note_missing_calls(bool is_exit) {
    presence.former_lock.interrupt({Note::ended_mute}, is_exit);
    return presence.lock.interrupt({Note::ended_mute}, is_exit) && has_shard();
}

bool is_tick_overdue() {
    const uint64_t due_ns = presence.next_tick_due_ns.load_relaxed();
    return due_ns != 0 && os::monotonic_ns() > due_ns;
}

void note_late_fork() {
    if (is_tick_overdue())
        presence.lock.leave(note_of_late_fork(os::monotonic_ns() - presence.ticked_ns));
}

void adopt_service_rules() {
    if (state.has_looked_for_rules || !is_publishing_wanted() || presence.lock.is_taken())
        return;
    state.has_looked_for_rules = true;
    visit_service_to_be([](const ServiceDirectory &service) {
        os::FileStatus status;
        if (os::status_of(service.descriptor(), rules_file, status) == 0)
            apply_live_settings(service, epoch_of_this_run(service), {});
    });
}

void forget_published_files() {
    presence.lock.forget();
    presence.former_lock.forget();
    new (&presence) Presence;
    state = {};
    forget_destination();
    forget_users();
    forget_shard();
}

} // namespace latmet::service
