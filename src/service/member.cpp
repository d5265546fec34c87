#include "service/member.hpp"

#include "log/sink.hpp"
#include "os/clock.hpp"
#include "report/run.hpp"
#include "service/clock.hpp"
#include "service/compactor.hpp"
#include "service/dead_runs.hpp"
#include "service/family.hpp"
#include "service/history.hpp"
#include "service/incidents.hpp"
#include "service/kept_text.hpp"
#include "service/losses.hpp"
#include "service/succession.hpp"
#include "service/sums.hpp"
#include "settings/values.hpp"

namespace latmet::service {
namespace {

// A run that starts this soon after a crash goes on with the same totals.
constexpr uint64_t restart_allowance_ns = 10 * second;
// What one step as the compactor may read. A byte takes about 4 ns to add up.
constexpr size_t bytes_in_a_tick = size_t{12} << 20;
constexpr size_t bytes_when_leaving = size_t{1} << 20;
// After a long step, a run's ticks leave compaction to its siblings for a while.
constexpr uint64_t tiring_ns = 10 * millisecond;
constexpr uint64_t rest_for_each_ns_of_work = 200;

struct Membership {
    bool has_joined = false;
    bool has_receipt = false;
    bool is_suspended = false;
    uint64_t epoch = 0;
    uint64_t epoch_id = 0;
    uint64_t join_number = 0;
    uint64_t point_seen = 0; // the last interval of history that this run has seen to
    uint64_t rested_ns = 0;
    bool has_complained = false;
    Family family;
    StallWatch stall;
};

constinit Membership membership;
constinit os::Atomic<bool> has_written_shard;
constinit os::Atomic<bool> is_leaving;
// The run's cumulative figures, as of its last write and as of the end of its previous shard. The
// shard holds their difference.
constinit KeptText written;
constinit KeptText base;

Entry shard_of(const Member &member) {
    return {Entry::shard,      membership.epoch,  0,
            member.source.pid, member.source.run, membership.join_number};
}

void complain(const Member &member, Text what, Text file, Text cause) {
    format::ShortString<511> path; // two file names
    member.service.put_directory_name(path);
    path << (file.empty() ? "" : "/") << file;
    log::post_trouble(what, path.text(), cause);
}

const Family &family() {
    if (membership.family.token_count == 0)
        membership.family = Family::of_this_process();
    return membership.family;
}

bool belongs_with(const Heading &others) {
    const uint64_t process_ns = family().self.started_ns;
    // A replaced clock may put the run's beginning before its process's.
    const uint64_t began_ns =
        greater(saturating_subtract(os::wall_ns(), report::uptime_ns(os::now())), process_ns);
    const bool has_overlapped = others.time_ns > began_ns;
    const bool follows_crash =
        others.due_ns != 0 && saturating_add(others.due_ns, restart_allowance_ns) >=
                                  (process_ns != 0 ? process_ns : began_ns);
    return family().is_related_to(others) || has_overlapped || follows_crash;
}

bool stays_in_epoch(const ServiceDirectory &service, const Listing &listing, Allocator allocator) {
    bool has_had_a_run = false;
    const auto fits = [&](const Entry &entry) {
        Heading heading;
        // A file that cannot be read just now is no reason to start the totals again.
        if (const int error = service.read_heading(entry, heading, allocator))
            return error != -ENOENT && error != -EBADMSG;
        has_had_a_run = has_had_a_run || heading.time_ns != 0;
        return belongs_with(heading);
    };
    for (const Entry &shard : listing.of(Entry::shard)) {
        if (shard.epoch == listing.epoch && !shard.is_gap() &&
            (service.lock_of(shard, listing).is_held || fits(shard)))
            return true;
    }
    // A live run whose shard has been removed still has its receipt.
    for (const Entry &receipt : listing.of(Entry::shard_receipt)) {
        if (receipt.epoch == listing.epoch && !listing.has(receipt.as(Entry::shard)) &&
            service.lock_of(receipt, listing).is_held)
            return true;
    }
    // The checkpoint comes last, since it has taken any shard that has gone meanwhile.
    return fits({Entry::checkpoint, listing.epoch}) || !has_had_a_run;
}

// Lists the directory, after ending the current epoch if one of its files has been removed.
int list_and_mend(const Member &member, Listing &listing, Allocator allocator) {
    const ServiceDirectory &service = member.service;
    if (const int error = service.list(listing, allocator))
        return error;
    const Removal removal = find_removal(service, listing, listing.epoch, allocator);
    if (removal.kind == Removal::for_good) {
        if (const int error = end_epoch(service, listing.epoch, Loss::removal))
            return error;
        complain(member, "starting the totals again without", EntryName(removal.file).text(),
                 "something has removed it");
        return service.list(listing, allocator);
    }
    // The run that was ending the last epoch may have been killed before it made this file.
    const Entry start{Entry::start, listing.epoch};
    return listing.epoch != 0 && !listing.has(start) ? service.create(start) : 0;
}

// Whether the new gap was left by an earlier life of the daemon.
bool is_gap_older_than_family(const ServiceDirectory &service) {
    os::FileStatus status;
    return os::status_of(service.descriptor(), new_gap_file, status) == 0 &&
           status.changed_ns < family().started_ns();
}

int join(const Member &member) {
    const ServiceDirectory &service = member.service;
    os::Scratch memory;
    Listing listing;
    if (const int error = list_and_mend(member, listing, memory.allocator()))
        return error;
    const bool stays = listing.epoch != 0 && stays_in_epoch(service, listing, memory.allocator());
    const uint64_t epoch = stays ? listing.epoch : listing.epoch + 1;
    if (!stays && listing.epoch != 0 && listing.has_new_gap && is_gap_older_than_family(service))
        book_new_gap(service, listing.epoch);
    // Another run may already have made the directory anew.
    const bool was_wiped = has_shard() && !listing.has(shard_of(member)) &&
                           service.identity_of(membership.epoch) != membership.epoch_id;
    const bool is_first = !stays && !service.has({Entry::start, epoch});
    int error = was_wiped ? leave_gap(service, epoch, Loss::removal) : 0;
    if (error == 0 && !stays)
        error = service.create({Entry::start, epoch});
    const uint64_t epoch_id = service.identity_of(epoch);
    if (error != 0 || epoch_id == 0)
        return error != 0 ? error : -EIO;
    // In an empty directory, nothing is left of what the run had written.
    end_shard(membership.has_joined && listing.epoch == 0 ? Carry::everything : Carry::nothing);
    membership.has_joined = true;
    membership.epoch = epoch;
    membership.epoch_id = epoch_id;
    membership.join_number++;
    find_predecessor(member, listing, family(), memory.allocator());
    if (member.occasion != Occasion::exit || !stays)
        prune_dead_runs(service, listing);
    if (is_first)
        remove_old_services(service.outer(), service.uid(), memory.allocator());
    return 0;
}

bool is_alone(const Member &member, Allocator allocator) {
    Listing listing;
    if (member.service.list(listing, allocator) != 0)
        return false;
    for (const Entry &shard : listing.of(Entry::shard)) {
        const LockState lock = member.service.lock_of(shard, listing);
        if (lock.is_held && !lock.note.is_farewell())
            return false;
    }
    return true;
}

Heading heading_for(const Member &member, const stats::Snapshot &snapshot, Allocator allocator) {
    Heading heading;
    heading.term_id = membership.epoch_id;
    date_heading(heading, snapshot.time_ms);
    heading.began_ns =
        greater(saturating_subtract(heading.time_ns, snapshot.uptime_ns), uint64_t{1});
    family().describe(heading);
    if (member.occasion == Occasion::tick || member.occasion == Occasion::flush)
        heading.due_ns = saturating_add(heading.time_ns + second, snapshot.period_ns);
    if (member.occasion == Occasion::move)
        heading.moved_ns = heading.time_ns;
    if (member.occasion == Occasion::exit || member.occasion == Occasion::flush) {
        heading.ended_ns = heading.time_ns;
        heading.cleared_ns = is_alone(member, allocator) ? heading.time_ns : 0;
    }
    return heading;
}

// Returns the encoded figures less `base`, or empty text if there is no memory.
Text less_base(Text whole, const Member &member, Allocator allocator) {
    Figures later;
    Figures earlier;
    if (decode(whole, later, allocator, allocator) != 0 ||
        decode(base.get(), earlier, allocator, allocator) != 0 ||
        !take_away(later.snapshot, earlier.snapshot, allocator))
        return {};
    later.heading = heading_for(member, later.snapshot, allocator);
    return encode(later, allocator);
}

bool holds_lock(const void *given) {
    const Member &member = *static_cast<const Member *>(given);
    return member.lock.check(member.service.outer(), member.stem) == 0;
}

int write_own_file(const Member &member, const Entry &file, Text bytes) {
    return member.service.write(EntryName(file).terminated(), temporary_of(member), bytes,
                                holds_lock, &member);
}

uint64_t history_setting() {
    return settings::process_values(settings::InForce()).history_bytes;
}

} // namespace

uint64_t epoch_of_this_run(const ServiceDirectory &service) {
    if (membership.has_joined)
        return membership.epoch_id;
    os::Scratch memory;
    Listing listing;
    const bool stays = service.list(listing, memory.allocator()) == 0 &&
                       stays_in_epoch(service, listing, memory.allocator());
    return stays ? service.identity_of(listing.epoch) : 0;
}

bool is_stranger_to(const ServiceDirectory &service) {
    os::Scratch memory;
    Listing listing;
    if (service.list(listing, memory.allocator()) != 0)
        return true;
    const auto is_of_relative = [&](const Entry &entry) {
        Heading heading;
        return entry.epoch == listing.epoch &&
               service.read_heading(entry, heading, memory.allocator()) == 0 &&
               family().is_related_to(heading);
    };
    for (const Entry &shard : listing.of(Entry::shard)) {
        if (is_of_relative(shard))
            return false;
    }
    return !is_of_relative({Entry::checkpoint, listing.epoch});
}

Entry temporary_of(const Member &member) {
    return shard_of(member).as(Entry::shard_temporary);
}

int stay_in_service(const Member &member) {
    // A fork child still has its parent's copies, since the fork handler frees nothing.
    if (membership.join_number == 0) {
        written.clear();
        base.clear();
    }
    // No compactor takes the shard while the run has its lock. So if the shard has gone, someone
    // has removed it, and writing it again restores the total.
    if (membership.has_joined && !membership.is_suspended &&
        member.service.identity_of(membership.epoch) == membership.epoch_id &&
        !member.service.has({Entry::start, membership.epoch + 1})) {
        watch_predecessor(member, family());
        return 0;
    }
    return join(member);
}

int write_shard(const Member &member, const stats::Snapshot &snapshot) {
    os::Scratch lasting;
    os::Scratch memory;
    const Text whole =
        encode({heading_for(member, snapshot, memory.allocator()), snapshot}, lasting.allocator());
    KeptText next;
    if (whole.empty() || !next.adopt(whole, lasting))
        return -ENOMEM;
    const Text bytes = base.get().empty() ? whole : less_base(whole, member, memory.allocator());
    const auto write = [&] { return write_own_file(member, shard_of(member), bytes); };
    int error = write();
    if (error == -ENOSPC || error == -EDQUOT) {
        give_up_history(member.service, memory.allocator());
        error = write();
    }
    if (error == 0) {
        has_written_shard.store_relaxed(true);
        membership.has_receipt =
            membership.has_receipt ||
            member.service.create(shard_of(member).as(Entry::shard_receipt)) == 0;
        written.take_from(next);
    }
    next.clear();
    return error;
}

void keep_stall(const Member &member, const stats::Snapshot &snapshot) {
    StallWatch &stall = membership.stall;
    const StallWatch::Action action = stall.consider(snapshot);
    if (action == StallWatch::Action::none)
        return;
    const uint64_t most_bytes = bytes_for_incidents(history_setting());
    os::Scratch memory;
    const Allocator allocator = memory.allocator();
    const Text bytes = stall_file_from(snapshot, stall.seen_for_ns(snapshot, action), allocator);
    Entry file = shard_of(member).as(Entry::stall);
    file.join_number = stall.number_for(action);
    if (bytes.size > most_bytes || write_own_file(member, file, bytes) != 0)
        return;
    stall.remember(snapshot, action);
    // Many workers could pass the cap before the compactor's next step.
    const ServiceDirectory &service = member.service;
    if (Listing listing;
        action == StallWatch::Action::begin && service.list(listing, allocator) == 0)
        thin_incidents(service, listing, read_history_time(service, listing, allocator), most_bytes,
                       allocator);
}

void help_compact(const Member &member) {
    const bool is_tick = member.occasion == Occasion::tick;
    const uint64_t point = os::wall_ns() / second / seconds_between_points;
    const uint64_t began_ns = os::monotonic_ns();
    if (is_tick && (point == membership.point_seen || began_ns < membership.rested_ns))
        return;
    const uint64_t used_ns = os::read_clock(CLOCK_THREAD_CPUTIME_ID);
    CompactorStep step;
    step.own_shard = shard_of(member);
    step.bytes = is_tick ? bytes_in_a_tick : bytes_when_leaving;
    step.history_bytes = history_setting();
    step.is_leaving = is_tick ? &is_leaving : nullptr;
    os::Scratch memory;
    Listing listing;
    int error = list_and_mend(member, listing, memory.allocator());
    if (error == 0 && listing.has_new_gap)
        book_new_gap(member.service, listing.epoch);
    if (error == 0)
        error = run_compactor(member.service, listing, step, memory.allocator());
    if (step.has_point || error != 0)
        membership.point_seen = point;
    if (const uint64_t work_ns = os::read_clock(CLOCK_THREAD_CPUTIME_ID) - used_ns;
        work_ns > tiring_ns)
        membership.rested_ns = began_ns + work_ns * rest_for_each_ns_of_work;

    if (listing.epoch != membership.epoch || !step.damaged.text().empty())
        suspend_shard();
    if (!step.damaged.text().empty()) {
        complain(member, "setting aside", step.damaged.text(),
                 "it is damaged, and its calls are lost");
    }
    // On a full disk, the failure to write the last shard is the one to log.
    if (error != 0 && !membership.has_complained && (is_tick || error != -ENOSPC))
        complain(member, "cannot keep the past and history of", {}, os::describe_error(error));
    membership.has_complained = error != 0;
}

bool has_shard() {
    return has_written_shard.load_relaxed();
}

bool is_suspended() {
    return membership.is_suspended;
}

void suspend_shard() {
    membership.is_suspended = true;
}

void end_shard(Carry carry) {
    if (!written.get().empty())
        base.take_from(written);
    if (carry == Carry::everything)
        base.clear();
    membership.has_joined = false;
    has_written_shard.store_relaxed(false);
    membership.has_receipt = false;
    membership.is_suspended = false;
    membership.point_seen = 0;
    membership.stall.end();
}

void hurry_compaction() {
    is_leaving.store_relaxed(true);
}

void forget_shard() {
    if (membership.has_joined)
        note_publishing_ancestor(membership.family.self);
    membership = {};
    has_written_shard.store_relaxed(false);
    is_leaving.store_relaxed(false);
    forget_predecessor();
}

} // namespace latmet::service
