#include "service/publication.hpp"

#include "log/sink.hpp"
#include "os/memory.hpp"
#include "os/time.hpp"
#include "report/export.hpp"
#include "report/snapshot.hpp"
#include "service/live_settings.hpp"

#include <fcntl.h>

namespace latmet::service {
namespace {

// A tick between a flush and the _exit that follows must not make that look like a crash.
constexpr uint64_t flush_lasts_ns = second;

uint64_t calls_in(const stats::Snapshot &snapshot) {
    uint64_t calls = 0;
    for (const stats::Timer &timer : snapshot.timers)
        calls += timer.totals.count;
    return calls;
}

int write_json(int descriptor, void *snapshot) {
    os::Scratch memory;
    return report::write_snapshot(*static_cast<const stats::Snapshot *>(snapshot), LATMET_JSON,
                                  os::write_all, &descriptor, memory.allocator());
}

class Publication {
public:
    Publication(Presence &presence, const Destination &destination, const stats::Source &source,
                Occasion occasion)
        : presence_(presence), destination_(destination), source_(source), occasion_(occasion) {}

    Fault run() {
        os::FileStatus root;
        const bool has_new_root = os::status_of(AT_FDCWD, "/", root) == 0 &&
                                  presence_.root.inode != 0 && !root.is_same_file(presence_.root);
        // A directory made inside a jail would be where no one looks.
        const os::File directory(has_new_root && !destination_.is_default
                                     ? destination_.open()
                                     : destination_.open_or_make());
        const int lock_error = directory.error() == 0 && destination_ == presence_.destination
                                   ? presence_.lock.check(directory.descriptor(), destination_.stem)
                                   : -ENOENT;
        if (lock_error != 0 && lock_error != -ENOENT)
            return {lock_error};
        const bool is_in_place = lock_error == 0;
        if (!is_in_place && presence_.lock.is_taken() &&
            (has_new_root || destination_ != presence_.destination))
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
        if (presence_.former_lock.is_taken()) {
            presence_.lock.leave({Note::moved});
            return presence_.lock.release();
        }
        os::FileStatus status;
        if (directory.error() == 0)
            os::status_of(directory.descriptor(), "", status);
        const bool is_near =
            status.is_same_file(presence_.directory) ||
            (destination_.is_default && status.device == presence_.directory.device);
        presence_.has_new_root = has_new_root && !is_near;
        presence_.former_lock.take_over(presence_.lock);
    }

    int take_lock(int directory, const os::FileStatus &root) const {
        os::FileStatus status;
        const bool was_removed =
            presence_.lock.is_taken() && !presence_.is_failing &&
            os::status_of(directory, lock_name().terminated(), status) == -ENOENT;
        // While the lock was missing, a compactor may have taken the shard as that of an ended run.
        if (presence_.lock.is_taken())
            suspend_shard();
        // Under a new mount, the former directory may still have readers.
        if (os::status_of(directory, "", status) == 0 && !status.is_same_file(presence_.directory))
            presence_.lock.leave({Note::ended_mute});
        const int error = presence_.lock.take(directory, destination_.stem);
        if (!presence_.lock.is_taken())
            return error;
        if (error == 0 && was_removed && !presence_.has_told_of_removal) {
            presence_.has_told_of_removal = true;
            log::post_trouble("publishing anew to", destination_.directory,
                              "something has removed this run's files");
        }
        presence_.destination = destination_;
        presence_.root = root;
        presence_.directory = status;
        if (error == 0 && !is_last())
            save_live_settings(directory, destination_.stem);
        return error;
    }

    Fault write(int directory) {
        const ServiceDirectory service(directory, destination_.name(), destination_.uid,
                                       ServiceDirectory::Opening::made_if_missing);
        if (service.error() == -EPERM)
            return {-EPERM, "its service's directory belongs to another user"};
        Member member{service, presence_.lock, destination_.stem, source_, occasion_};
        if (const int error = service.error() != 0 ? service.error() : stay_in_service(member))
            return {error};
        const uint64_t epoch_id = epoch_of_this_run(service);
        bring_rules_along(service, epoch_id, temporary_of(member));
        if (!is_last())
            apply_live_settings(service, epoch_id, destination_.stem);
        if (occasion_ != Occasion::tick)
            help_compact(member);
        if (const int error = is_suspended() ? stay_in_service(member) : 0)
            return {error};

        os::Scratch memory;
        stats::Snapshot snapshot;
        if (!report::take_snapshot(snapshot, memory.allocator()))
            return {-ENOMEM};
        member.occasion = with_recent_flush(snapshot);
        // The note comes first, so that of two runs that end together, one sees that it is the
        // last.
        if (member.occasion != Occasion::tick)
            presence_.lock.leave({Note::ended});
        int error = write_shard(member, snapshot);
        if (error == 0 && !is_last())
            error = replace_run_file(directory, destination_.stem, snapshot_ending, write_json,
                                     &snapshot);
        if (error != 0)
            return {error};
        keep_stall(member, snapshot);
        if (member.occasion == Occasion::tick) {
            presence_.lock.leave({});
            presence_.ticked_ns = os::monotonic_ns();
            presence_.next_tick_due_ns.store_relaxed(
                saturating_add(presence_.ticked_ns, snapshot.period_ns));
        }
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
            presence_.flushed_ns = os::monotonic_ns();
            presence_.calls_when_flushed = calls_in(snapshot);
        }
        const bool lasts = occasion_ == Occasion::tick && presence_.flushed_ns != 0 &&
                           os::monotonic_ns() - presence_.flushed_ns < flush_lasts_ns &&
                           calls_in(snapshot) == presence_.calls_when_flushed;
        return lasts ? Occasion::flush : occasion_;
    }

    Presence &presence_;
    const Destination &destination_;
    const stats::Source &source_;
    Occasion occasion_;
};

} // namespace

Fault publish_once(Presence &presence, const Destination &destination, const stats::Source &source,
                   Occasion occasion) {
    return Publication(presence, destination, source, occasion).run();
}

} // namespace latmet::service
