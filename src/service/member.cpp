#include "service/member.hpp"

#include "log/lines.hpp"
#include "os/clock.hpp"
#include "os/health.hpp"
#include "report/run.hpp"
#include "service/compactor.hpp"
#include "service/family.hpp"
#include "service/history.hpp"
#include "service/kept_text.hpp"
#include "service/succession.hpp"
#include "service/sums.hpp"
#include "settings/values.hpp"

#include <fcntl.h>

namespace latmet::service {
namespace {

constexpr uint64_t restart_allowance_ns = 10 * second;
// What a step of upkeep may read. A byte takes about 4 ns to add up.
constexpr size_t bytes_in_a_tick = size_t{12} << 20;
constexpr size_t bytes_when_leaving = size_t{1} << 20;
constexpr uint64_t rest_for_each_ns_of_work = 200;
// Shorter steps are not worth passing round.
constexpr uint64_t tiring_ns = 10 * millisecond;

struct Membership {
    bool has_joined = false;
    bool has_share = false;
    bool is_suspended = false;
    uint64_t term = 0;
    uint64_t term_id = 0;
    uint64_t stint = 0;
    uint64_t moment_seen = 0; // in tens of seconds
    uint64_t rested_ns = 0;
    bool has_complained = false;
    Kin kin;
};

constinit Membership membership;
constinit os::Atomic<bool> is_leaving;
// The run's whole figures, as last written and as they were when this share began.
constinit KeptText written;
constinit KeptText base;

Entry share_of(const Member &member) {
    return {Entry::share,      membership.term,   0,
            member.source.pid, member.source.run, membership.stint};
}

const Kin &kin() {
    if (membership.kin.token_count == 0)
        membership.kin = Kin::of_this_process();
    return membership.kin;
}

bool belongs_with(const Heading &others) {
    const uint64_t process_ns = kin().self.started_ns;
    // A replaced clock may put the run's beginning before its process's.
    const uint64_t began_ns =
        greater(saturating_subtract(os::wall_ns(), report::uptime_ns(os::now())), process_ns);
    return kin().is_related_to(others) || others.time_ns > began_ns ||
           (others.due_ns != 0 && saturating_add(others.due_ns, restart_allowance_ns) >=
                                      (process_ns != 0 ? process_ns : began_ns));
}

bool stays_in_term(const ServiceDirectory &service, const Listing &listing, Allocator allocator) {
    bool has_had_a_run = false;
    const auto fits = [&](const Entry &entry) {
        Heading heading;
        if (service.read_heading(entry, heading, allocator) != 0)
            return false;
        has_had_a_run = has_had_a_run || heading.time_ns != 0;
        return belongs_with(heading);
    };
    for (const Entry &share : listing.of(Entry::share)) {
        if (share.term == listing.term && (service.lock_of(share, listing).is_held || fits(share)))
            return true;
    }
    // Last, since it has taken in any share that has gone meanwhile.
    return fits({Entry::past, listing.term}) || !has_had_a_run;
}

int join(const Member &member) {
    const ServiceDirectory &service = member.service;
    os::Scratch memory;
    Listing listing;
    if (const int error = service.list(listing, memory.allocator()))
        return error;
    const bool stays = listing.term != 0 && stays_in_term(service, listing, memory.allocator());
    const uint64_t term = stays ? listing.term : listing.term + 1;
    const os::File start(os::open_file(service.descriptor(),
                                       EntryName({Entry::start, term}).terminated(),
                                       O_WRONLY | O_CREAT | O_EXCL, 0644));
    if (start.error() != 0 && start.error() != -EEXIST)
        return start.error();
    // Nothing is left of what it had written.
    end_share(membership.has_joined && listing.term == 0 ? Carry::everything : Carry::nothing);
    membership.has_joined = true;
    membership.term = term;
    membership.term_id = service.identity_of(term);
    membership.stint++;
    find_predecessor(member, listing, kin(), memory.allocator());
    if (member.occasion != Occasion::exit || !stays)
        prune_dead_runs(service.outer(), service.name());
    if (!stays && start.error() == 0)
        remove_old_services(service.outer(), service.uid(), memory.allocator());
    return 0;
}

bool is_alone(const Member &member, Allocator allocator) {
    Listing listing;
    if (member.service.list(listing, allocator) != 0)
        return false;
    for (const Entry &share : listing.of(Entry::share)) {
        const LockState lock = member.service.lock_of(share, listing);
        if (lock.is_held && !lock.note.is_farewell())
            return false;
    }
    return true;
}

Heading heading_for(const Member &member, const stats::Snapshot &snapshot, Allocator allocator) {
    Heading heading;
    heading.term_id = membership.term_id;
    heading.time_ns = static_cast<uint64_t>(snapshot.time_ms) * millisecond;
    heading.began_ns =
        greater(saturating_subtract(heading.time_ns, snapshot.uptime_ns), uint64_t{1});
    kin().describe(heading);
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

// Empty if there is no memory.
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
    return member.lock.is_in_place(member.service.outer(), member.stem);
}

void complain(const Member &member, Text what, Text file, Text cause) {
    os::Path path;
    member.service.put_directory_name(path);
    path << (file.empty() ? "" : "/") << file;
    log::post_trouble(what, path.text(), cause);
}

} // namespace

uint64_t term_of_this_run(const ServiceDirectory &service) {
    if (membership.has_joined)
        return membership.term_id;
    os::Scratch memory;
    Listing listing;
    const bool stays = service.list(listing, memory.allocator()) == 0 &&
                       stays_in_term(service, listing, memory.allocator());
    return stays ? service.identity_of(listing.term) : 0;
}

Entry temporary_of(const Member &member) {
    return share_of(member).as(Entry::unshared);
}

int stay_in_service(const Member &member) {
    // A fork child has its parent's, which its handler had no time to free.
    if (membership.stint == 0) {
        written.clear();
        base.clear();
    }
    const Entry proof =
        membership.has_share ? share_of(member) : Entry{Entry::start, membership.term};
    if (membership.has_joined && !membership.is_suspended && member.service.has(proof) &&
        !member.service.has({Entry::start, membership.term + 1})) {
        watch_predecessor(member, kin());
        return 0;
    }
    return join(member);
}

int write_share(const Member &member, const stats::Snapshot &snapshot) {
    os::Scratch lasting;
    os::Scratch memory;
    const Text whole =
        encode({heading_for(member, snapshot, memory.allocator()), snapshot}, lasting.allocator());
    void *place = KeptText::reserve(lasting);
    if (whole.empty() || place == nullptr)
        return -ENOMEM;
    const Text bytes = base.get().empty() ? whole : less_base(whole, member, memory.allocator());
    const auto write = [&] {
        return member.service.write(share_of(member), temporary_of(member), bytes, holds_lock,
                                    &member);
    };
    int error = write();
    if (error == -ENOSPC || error == -EDQUOT) {
        give_up_history(member.service, memory.allocator());
        error = write();
    }
    if (error == 0) {
        membership.has_share = true;
        written.set(whole, lasting, place);
    }
    return error;
}

void help_keep(const Member &member) {
    const bool is_tick = member.occasion == Occasion::tick;
    const uint64_t moment = os::wall_ns() / second / seconds_between_moments;
    const uint64_t began_ns = os::monotonic_ns();
    if (is_tick && (moment == membership.moment_seen || began_ns < membership.rested_ns))
        return;
    const uint64_t used_ns = os::read_clock(CLOCK_THREAD_CPUTIME_ID);
    KeepersStep step;
    step.own_share = share_of(member);
    step.bytes = is_tick ? bytes_in_a_tick : bytes_when_leaving;
    step.history_bytes = settings::process_values(settings::InForce()).history_bytes;
    step.is_leaving = is_tick ? &is_leaving : nullptr;
    os::Scratch memory;
    const int error = keep(member.service, step, memory.allocator());
    if (step.has_moment || error != 0)
        membership.moment_seen = moment;
    if (const uint64_t work_ns = os::read_clock(CLOCK_THREAD_CPUTIME_ID) - used_ns;
        work_ns > tiring_ns)
        membership.rested_ns = began_ns + work_ns * rest_for_each_ns_of_work;

    if (!step.damaged.text().empty()) {
        os::health.failures.add_fetch(1);
        complain(member, "setting aside", step.damaged.text(),
                 "it is damaged, and its calls are lost");
    }
    // A run that cannot write its share says so itself.
    if (error != 0 && !membership.has_complained && (is_tick || error != -ENOSPC))
        complain(member, "cannot keep the past and history of", {}, os::describe_error(error));
    membership.has_complained = error != 0;
}

void suspend_share() {
    membership.is_suspended = true;
}

void end_share(Carry carry) {
    if (!written.get().empty())
        base.take_from(written);
    if (carry == Carry::everything)
        base.clear();
    membership.has_joined = false;
    membership.has_share = false;
    membership.is_suspended = false;
    membership.moment_seen = 0;
}

void hurry_upkeep() {
    is_leaving.store_relaxed(true);
}

void forget_share() {
    if (membership.has_joined)
        note_forebear(membership.kin.self);
    membership = {};
    is_leaving.store_relaxed(false);
    forget_predecessor();
}

} // namespace latmet::service
