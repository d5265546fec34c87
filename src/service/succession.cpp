#include "service/succession.hpp"

#include "os/memory.hpp"

namespace latmet::service {
namespace {

// A process that this run succeeds if it ends soon enough.
struct Awaited {
    uint64_t pid;
    uint64_t token;
    uint64_t until_ns; // by the wall clock; 0 if there is none
};

struct Ancestor {
    uint64_t pid;
    uint64_t session;
};

constinit Awaited awaited{};
constinit Ancestor ancestor{};

// Whether the ancestor became a daemon that has timed nothing, and this run is that daemon's
// worker. Then the worker acts for its master.
bool has_passed_to_master(const Entry &shard, const Heading &heading, const Family &family) {
    const os::Process &master = family.parent;
    return shard.pid == ancestor.pid && heading.family == family.exec_token &&
           master.session == family.self.session && master.session != heading.session &&
           started_in_handover(master, heading);
}

// After two forks, only the exec token tells a daemon from a supervisor's restart of it.
bool is_orphan_of(const Entry &shard, const Heading &heading, const Family &family) {
    const bool forked_twice =
        family.self.session != family.self.pid && family.self.session != heading.session;
    return may_be_orphan_of(family.self, family.parent, shard.pid, heading) &&
           (!forked_twice || heading.family == family.exec_token);
}

// A master that leaves several workers behind has crashed. The workers of `heir` do not count.
bool has_live_sibling(const Member &member, const Listing &listing, const Family &family,
                      uint64_t heir, Allocator allocator) {
    for (const Entry &shard : listing.of(Entry::shard)) {
        Heading heading;
        if (shard.run != member.source.run && member.service.lock_of(shard, listing).is_held &&
            member.service.read_heading(shard, heading, allocator) == 0 &&
            heading.family == family.exec_token && (heir == 0 || heading.master != heir))
            return true;
    }
    return false;
}

void replace(const Member &member, Text stem) {
    const int directory = member.service.outer();
    RunFileName rules(member.stem, settings_ending);
    os::FileStatus status;
    if (os::status_of(directory, rules.terminated(), status) == -ENOENT)
        os::rename_file(directory, RunFileName(stem, settings_ending).terminated(),
                        rules.terminated());
    remove_run_files(directory, stem);
}

// A child that was only forked, and has lived for longer than this, is a worker.
uint64_t end_of_handover(const os::Process &child) {
    return child.is_only_forked ? child.started_ns + handover_ns : never;
}

// Replaces the shard's run if this run is its successor, or awaits its end.
void consider(const Member &member, const Listing &listing, const Family &family,
              const Entry &shard, Allocator allocator) {
    const LockState lock = member.service.lock_of(shard, listing);
    const bool may_be_parent = shard.pid == family.self.parent_pid || shard.pid == ancestor.pid;
    Heading heading;
    if ((lock.is_held && !may_be_parent) ||
        member.service.read_heading(shard, heading, allocator) != 0 || heading.due_ns == 0)
        return;
    heading = allowing_for_late_fork(heading, lock);
    const uint64_t heir = has_passed_to_master(shard, heading, family) ? family.parent.token : 0;
    const bool is_parent = heading.process == family.parent.token;
    if (lock.is_held) {
        if (is_parent || heir != 0)
            awaited = {shard.pid, heading.process,
                       heir != 0 ? family.parent.started_ns + handover_ns
                                 : end_of_handover(family.self)};
        return;
    }
    // The parent may have ended since this run read its family.
    const bool has_parent_left = is_parent && heading.time_ns <= end_of_handover(family.self) &&
                                 !os::process_lives(shard.pid, heading.process);
    const bool has_taken_over =
        heir != 0 || has_parent_left || is_orphan_of(shard, heading, family);
    if (heading.process == family.self.token ||
        (has_taken_over && !has_live_sibling(member, listing, family, heir, allocator))) {
        os::FileName stem;
        member.service.put_stem(stem, shard);
        replace(member, stem.text());
    }
}

void consider_all(const Member &member, const Listing &listing, const Family &family,
                  Allocator allocator) {
    const os::Process &self = family.self;
    const bool may_be_orphan = family.parent.session != self.session;
    for (const Entry &shard : listing.of(Entry::shard)) {
        const bool is_candidate = may_be_orphan || shard.pid == self.parent_pid ||
                                  shard.pid == ancestor.pid || shard.pid == self.group ||
                                  shard.pid == self.pid;
        if (is_candidate && !shard.is_gap() && shard.run != member.source.run)
            consider(member, listing, family, shard, allocator);
    }
}

} // namespace

void find_predecessor(const Member &member, const Listing &listing, const Family &family,
                      Allocator allocator) {
    forget_predecessor();
    if (family.self.token == 0)
        return;
    // The parent may have yet to publish.
    if (family.parent.command == family.self.command)
        awaited = {family.parent.pid, family.parent.token, end_of_handover(family.self)};
    consider_all(member, listing, family, allocator);
}

void watch_predecessor(const Member &member, const Family &family) {
    if (awaited.until_ns == 0)
        return;
    os::Scratch memory;
    Listing listing;
    if (!os::process_lives(awaited.pid, awaited.token) &&
        member.service.list(listing, memory.allocator()) == 0) {
        forget_predecessor();
        consider_all(member, listing, family, memory.allocator());
    }
    if (os::wall_ns() > awaited.until_ns)
        forget_predecessor();
}

void forget_predecessor() {
    awaited = {};
}

void note_publishing_ancestor(const os::Process &process) {
    ancestor = {process.pid, process.session};
}

bool has_publishing_ancestor() {
    return ancestor.session != 0;
}

bool succeeds_publishing_ancestor(const ServiceDirectory &service) {
    const Family family = Family::of_this_process();
    os::Scratch memory;
    Listing listing;
    if (family.self.session == ancestor.session || service.list(listing, memory.allocator()) != 0)
        return false;
    for (const Entry &shard : listing.of(Entry::shard)) {
        Heading heading;
        if (shard.pid == ancestor.pid && !service.lock_of(shard, listing).is_held &&
            service.read_heading(shard, heading, memory.allocator()) == 0 &&
            is_orphan_of(shard, heading, family))
            return true;
    }
    return false;
}

} // namespace latmet::service
