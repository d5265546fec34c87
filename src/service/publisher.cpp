#include "service/publisher.hpp"

#include "log/lines.hpp"
#include "os/health.hpp"
#include "os/memory.hpp"
#include "os/threads.hpp"
#include "report/export.hpp"
#include "report/run.hpp"
#include "report/snapshot.hpp"
#include "service/destination.hpp"
#include "service/live_settings.hpp"
#include "service/member.hpp"
#include "service/succession.hpp"
#include "service/thread_note.hpp"
#include "settings/values.hpp"
#include "store/first_call.hpp"

#include <fcntl.h>

namespace latmet::service {
namespace {

// A tick between a flush and the _exit that follows must not make that look like a crash.
constexpr uint64_t flush_lasts_ns = second;

struct State {
    bool is_failing = false;
    bool has_told_of_removal = false;
    bool has_been_moved = false;
    bool has_looked_for_rules = false;
    // The run cannot reach its former files because it changed its root, and not its user.
    bool has_new_root = false;
    os::FileStatus root;
    os::FileStatus directory;
    uint64_t flushed_ns = 0;
    uint64_t calls_when_flushed = 0;
};

constinit State state;
constinit Destination current_destination{};
constinit os::MappedLock run_lock;
// The lock in a directory that the run has lost, which tells readers there what became of it.
constinit os::MappedLock former_lock;
constinit os::Atomic<uint32_t> thread_note;

struct Fault {
    int error = 0;
    Text refusal = {};

    Text text() const { return refusal.empty() ? os::describe_error(error) : refusal; }
};

void leave_note(os::MappedLock &lock, Note note) {
    lock.store_word(note.word());
}

uint64_t calls_in(const stats::Snapshot &snapshot) {
    uint64_t calls = 0;
    for (const stats::Timer &timer : snapshot.timers)
        calls += timer.totals.count;
    return calls;
}

// During `monitor_delay`, a fork child has calls although timing has not begun.
bool has_recorded() {
    if (store::timing_has_begun.load_relaxed())
        return true;
    os::Scratch memory;
    stats::Snapshot snapshot;
    return report::take_snapshot(snapshot, memory.allocator()) &&
           !(snapshot.timers.empty() && snapshot.counters.empty());
}

int write_json(int descriptor, void *snapshot) {
    os::Scratch memory;
    return report::write_snapshot(*static_cast<const stats::Snapshot *>(snapshot), LATMET_JSON,
                                  os::write_all, &descriptor, memory.allocator());
}

// One round of writing the run's files.
class Publication {
public:
    Publication(const Destination &destination, const stats::Source &source, Occasion occasion)
        : destination_(destination), source_(source), occasion_(occasion) {}

    Fault run() {
        os::FileStatus root;
        const bool has_new_root = os::status_of(AT_FDCWD, "/", root) == 0 &&
                                  state.root.inode != 0 && !root.is_same_file(state.root);
        // A directory made inside a jail would be where no one looks.
        const os::File directory(has_new_root && !destination_.is_default
                                     ? destination_.open()
                                     : destination_.open_or_make());
        const bool is_in_place =
            directory.error() == 0 && destination_ == current_destination &&
            run_lock.is_in_place(directory.descriptor(), lock_name().terminated());
        if (!is_in_place && run_lock.is_taken() &&
            (has_new_root || destination_ != current_destination))
            lose_directory(directory, has_new_root);
        if (const Text refusal = destination_.refusal_of(directory); !refusal.empty())
            return {-EPERM, refusal};
        if (directory.error() != 0)
            return {directory.error()};
        if (const int error = is_in_place ? 0 : take_lock(directory.descriptor(), root))
            return {error};
        return write(directory.descriptor());
    }

private:
    RunFileName lock_name() const { return {destination_.stem, lock_ending}; }
    bool is_last() const { return occasion_ == Occasion::exit || occasion_ == Occasion::move; }

    // The run has changed its user or its root.
    void lose_directory(const os::File &directory, bool has_new_root) const {
        end_shard(Carry::nothing);
        if (former_lock.is_taken()) {
            leave_note(run_lock, {Note::moved});
            return run_lock.release();
        }
        os::FileStatus status;
        if (directory.error() == 0)
            os::status_of(directory.descriptor(), "", status);
        const bool is_near = status.is_same_file(state.directory) ||
                             (destination_.is_default && status.device == state.directory.device);
        state.has_new_root = has_new_root && !is_near;
        former_lock = run_lock;
        run_lock = {};
    }

    int take_lock(int directory, const os::FileStatus &root) const {
        os::FileStatus status;
        const bool was_removed =
            run_lock.is_taken() && !state.is_failing &&
            os::status_of(directory, lock_name().terminated(), status) == -ENOENT;
        // While the lock was missing, a compactor may have taken the shard as that of an ended run.
        if (run_lock.is_taken())
            suspend_shard();
        const int error = run_lock.take(directory, lock_name().terminated());
        if (!run_lock.is_taken())
            return error;
        if (error == 0 && was_removed && !state.has_told_of_removal) {
            state.has_told_of_removal = true;
            log::post_trouble("publishing anew to", destination_.directory,
                              "something has removed this run's files");
        }
        current_destination = destination_;
        state.root = root;
        os::status_of(directory, "", state.directory);
        if (error == 0 && !is_last())
            save_live_settings(directory, destination_.stem);
        return error;
    }

    Fault write(int directory) {
        const ServiceDirectory service(directory, destination_.name(), destination_.uid,
                                       ServiceDirectory::Opening::made_if_missing);
        if (service.error() == -EPERM)
            return {-EPERM, "its service's directory belongs to another user"};
        Member member{service, run_lock, destination_.stem, source_, occasion_};
        if (const int error = service.error() != 0 ? service.error() : stay_in_service(member))
            return {error};
        const uint64_t epoch_id = epoch_of_this_run(service);
        bring_rules_along(service, epoch_id, temporary_of(member));
        if (!is_last())
            apply_live_settings(service, epoch_id, destination_.stem);
        if (occasion_ != Occasion::tick)
            help_compact(member);

        os::Scratch memory;
        stats::Snapshot snapshot;
        if (!report::take_snapshot(snapshot, memory.allocator()))
            return {-ENOMEM};
        member.occasion = with_recent_flush(snapshot);
        // The note comes first, so that of two runs that end together, one sees that it is the
        // last.
        if (member.occasion != Occasion::tick)
            leave_note(run_lock, {Note::ended});
        int error = write_shard(member, snapshot);
        if (error == 0 && !is_last())
            error = replace_run_file(directory, destination_.stem, snapshot_ending, write_json,
                                     &snapshot);
        if (error != 0)
            return {error};
        if (member.occasion == Occasion::tick)
            leave_note(run_lock, {});
        if (is_last())
            remove_run_files(directory, destination_.stem);
        member.occasion = occasion_;
        if (occasion_ == Occasion::tick)
            help_compact(member);
        return {};
    }

    // For a while after a flush, a tick with no new calls counts as a flush too.
    Occasion with_recent_flush(const stats::Snapshot &snapshot) const {
        if (occasion_ == Occasion::flush) {
            state.flushed_ns = os::monotonic_ns();
            state.calls_when_flushed = calls_in(snapshot);
        }
        const bool lasts = occasion_ == Occasion::tick && state.flushed_ns != 0 &&
                           os::monotonic_ns() - state.flushed_ns < flush_lasts_ns &&
                           calls_in(snapshot) == state.calls_when_flushed;
        return lasts ? Occasion::flush : occasion_;
    }

    const Destination &destination_;
    const stats::Source &source_;
    Occasion occasion_;
};

void leave_notes(const Fault &fault, const Destination &destination) {
    const auto error = static_cast<uint8_t>(-fault.error);
    const bool is_unseen = fault.error != 0 && !run_lock.is_taken() && !former_lock.is_taken();
    thread_note.store_relaxed(
        is_unseen ? uint32_t{error} << directory_hash_bits |
                        hash_of_directory(destination.is_default ? "" : destination.directory)
                  : 0);
    if (fault.error != 0)
        leave_note(run_lock, {Note::mute, error});
    if (fault.error != 0 || state.has_new_root) {
        leave_note(former_lock,
                   {state.has_new_root ? Note::mute_in_new_root : Note::mute_as_new_user, error});
    } else {
        leave_note(former_lock, {Note::moved});
        former_lock.release();
    }
}

int publish_at(const Destination &destination, const stats::Source &source, Occasion occasion) {
    const uint64_t failures_before = os::health.failures.load_relaxed();
    const Fault fault = Publication(destination, source, occasion).run();
    leave_notes(fault, destination);
    // A failed system call has been counted already, and a refusal has not.
    if (fault.error != 0 && os::health.failures.load_relaxed() == failures_before)
        os::health.failures.add_fetch(1);
    if (fault.error != 0 && !state.is_failing) {
        format::ShortString<127> cause;
        cause << fault.text();
        if (former_lock.is_taken())
            cause << ", since this process changed its " << (state.has_new_root ? "root" : "user");
        log::post_trouble("cannot publish to", destination.directory, cause.text());
    }
    state.is_failing = fault.error != 0;
    return fault.error;
}

void let_go(bool is_whole) {
    if (!is_whole)
        leave_note(run_lock, {Note::ended_mute});
    leave_note(former_lock, {Note::ended_mute});
    run_lock.release();
    former_lock.release();
}

void leave_destination(Occasion occasion) {
    os::Scratch memory;
    stats::Source source;
    const Destination destination = current_destination;
    let_go(run_lock.is_taken() && report::read_source(source, memory.allocator()) &&
           publish_at(destination, source, occasion) == 0);
    // Settings often come late, and then all the run's calls belong under the new name. Only the
    // first move carries them, since a later one may lead back to a service that has them already.
    const bool moves = occasion == Occasion::move;
    end_shard(moves && !state.has_been_moved ? Carry::everything : Carry::nothing);
    state.has_been_moved = state.has_been_moved || moves;
    state.root = {};
}

int publish(Occasion occasion) {
    os::Scratch memory;
    stats::Source source;
    Destination destination;
    const bool found = destination.find(source, memory.allocator());
    // publish=off names no directory, which must not be taken to mean the default one.
    if (!destination.is_wanted) {
        withdraw();
        return 0;
    }
    if (!found)
        return -ENOMEM;
    if (run_lock.is_taken() && destination != current_destination &&
        destination.uid == current_destination.uid)
        leave_destination(Occasion::move);
    return publish_at(destination, source, occasion);
}

// Visits the service that this run would join, if that exists. It creates nothing.
template <class Visit>
void visit_service_to_be(Visit visit) {
    os::Scratch memory;
    stats::Source source;
    Destination destination;
    if (!destination.find(source, memory.allocator()) || !destination.is_wanted)
        return;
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

void publish_run() {
    if (is_publishing_wanted())
        publish(Occasion::tick);
    else
        withdraw();
}

int flush_run() {
    return is_publishing_wanted() ? publish(Occasion::flush) : 0;
}

void leave_at_exit() {
    if (!is_publishing_wanted())
        return withdraw();
    if (run_lock.is_taken() || former_lock.is_taken() || has_recorded() || has_become_a_daemon())
        let_go(publish(Occasion::exit) == 0);
}

void withdraw() {
    thread_note.store_relaxed(0);
    if (run_lock.is_taken() || former_lock.is_taken())
        leave_destination(Occasion::exit);
}

void leave_without_figures() {
    let_go(false);
}

void adopt_service_rules() {
    if (state.has_looked_for_rules || !is_publishing_wanted() || run_lock.is_taken())
        return;
    state.has_looked_for_rules = true;
    visit_service_to_be([](const ServiceDirectory &service) {
        os::FileStatus status;
        if (os::status_of(service.descriptor(), rules_file, status) == 0)
            apply_live_settings(service, epoch_of_this_run(service), {});
    });
}

void show_thread_note(uint32_t &shown, const char *usual_name) {
    const uint32_t note = thread_note.load_relaxed();
    if (note == shown)
        return;
    shown = note;
    format::ShortString<15> name;
    name << thread_note_prefix << format::Hex{note, thread_note_digits};
    os::name_this_thread(note != 0 ? name.terminated() : usual_name);
}

void forget_published_files() {
    run_lock.forget();
    former_lock.forget();
    state = {};
    thread_note.store_relaxed(0);
    forget_shard();
}

} // namespace latmet::service
