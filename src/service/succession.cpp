#include "service/succession.hpp"

#include "os/memory.hpp"

namespace latmet::service {
namespace {

struct Parent {
    char stem[sizeof(os::FileName)];
    uint64_t awaited_until_ns;
    uint64_t heir; // this run's master, if that is the successor
};

struct Ancestor {
    uint64_t pid;
    uint64_t session;
};

constinit Parent parent{};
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

} // namespace

void find_predecessor(const Member &member, const Listing &listing, const Family &family,
                      Allocator allocator) {
    const os::Process &self = family.self;
    const bool may_be_orphan = family.parent.session != self.session;
    forget_predecessor();
    for (const Entry &shard : listing.of(Entry::shard)) {
        const bool may_be_parent = shard.pid == self.parent_pid || shard.pid == ancestor.pid;
        const bool is_candidate =
            may_be_parent || may_be_orphan || shard.pid == self.group || shard.pid == self.pid;
        if (self.token == 0 || shard.run == member.source.run || !is_candidate)
            continue;
        const bool is_held = member.service.lock_of(shard, listing).is_held;
        Heading heading;
        if ((is_held && !may_be_parent) ||
            member.service.read_heading(shard, heading, allocator) != 0 || heading.due_ns == 0)
            continue;
        os::FileName stem;
        member.service.put_stem(stem, shard);
        const uint64_t heir =
            has_passed_to_master(shard, heading, family) ? family.parent.token : 0;
        if (is_held && (heading.process == family.parent.token || heir != 0)) {
            // A child that was only forked and has lived longer is a worker, not a successor.
            const uint64_t until_ns = (heir != 0 ? family.parent : self).started_ns + handover_ns;
            memcpy(parent.stem, stem.terminated(), stem.text().size + 1);
            parent.awaited_until_ns = heading.family != family.exec_token ? never : until_ns;
            parent.heir = heir;
        } else if (!is_held && (heading.process == self.token ||
                                ((heir != 0 || is_orphan_of(shard, heading, family)) &&
                                 !has_live_sibling(member, listing, family, heir, allocator)))) {
            replace(member, stem.text());
        }
    }
}

void watch_predecessor(const Member &member, const Family &family) {
    if (parent.awaited_until_ns == 0)
        return;
    if (!is_lock_held(member.service.outer(), parent.stem)) {
        os::Scratch memory;
        Listing listing;
        if (member.service.list(listing, memory.allocator()) == 0 &&
            !has_live_sibling(member, listing, family, parent.heir, memory.allocator()))
            replace(member, parent.stem);
        forget_predecessor();
    }
    if (os::wall_ns() > parent.awaited_until_ns)
        forget_predecessor();
}

void forget_predecessor() {
    parent.awaited_until_ns = 0;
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
