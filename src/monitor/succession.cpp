#include "monitor/succession.hpp"

#include "os/memory.hpp"

namespace latmet::monitor {
namespace {

using publish::Entry;
using publish::Heading;
using publish::Listing;

// A child that was only forked and has lived longer than this is a worker, not a successor.
constexpr uint64_t handover_ns = 10 * second;

struct Parent {
    char stem[sizeof(os::FileName)];
    uint64_t awaited_until_ns;
    bool is_the_masters;
};

struct Forebear {
    uint64_t pid;
    uint64_t session;
};

constinit Parent parent{};
constinit Forebear forebear{};

// The forebear became a daemon, and that has this worker but has timed nothing itself.
bool has_passed_to_master(const Entry &share, const Heading &heading, const publish::Kin &kin) {
    const publish::Process &master = kin.parent;
    return share.pid == forebear.pid && heading.family == kin.family &&
           master.command == heading.command && master.session == kin.self.session &&
           master.session != heading.session && master.started_ns <= heading.due_ns &&
           saturating_add(master.started_ns, handover_ns) >= heading.time_ns;
}

// A master that leaves several workers behind has crashed.
bool has_live_sibling(const Member &member, const Listing &listing, const publish::Kin &kin,
                      Allocator allocator) {
    for (const Entry &share : listing.of(Entry::share)) {
        Heading heading;
        if (share.run != member.source.run && member.service.lock_of(share, listing).is_held &&
            member.service.read_heading(share, heading, allocator) == 0 &&
            heading.family == kin.family)
            return true;
    }
    return false;
}

void replace(const Member &member, Text stem) {
    const int directory = member.service.outer();
    publish::RunFileName rules(member.stem, publish::settings_ending);
    os::FileStatus status;
    if (os::status_of(directory, rules.terminated(), status) == -ENOENT)
        os::rename_file(directory,
                        publish::RunFileName(stem, publish::settings_ending).terminated(),
                        rules.terminated());
    publish::remove_run_files(directory, stem);
}

} // namespace

void find_predecessor(const Member &member, const Listing &listing, const publish::Kin &kin,
                      Allocator allocator) {
    const publish::Process &self = kin.self;
    const bool may_be_orphan = kin.parent.session != self.session;
    forget_predecessor();
    for (const Entry &share : listing.of(Entry::share)) {
        if (self.token == 0 || share.run == member.source.run ||
            (!may_be_orphan && share.pid != self.group && share.pid != self.pid &&
             share.pid != self.parent_pid && share.pid != forebear.pid))
            continue;
        const bool is_held = member.service.lock_of(share, listing).is_held;
        Heading heading;
        if ((is_held && share.pid != self.parent_pid && share.pid != forebear.pid) ||
            member.service.read_heading(share, heading, allocator) != 0 || heading.due_ns == 0)
            continue;
        os::FileName stem;
        member.service.put_stem(stem, share);
        const bool is_the_masters = has_passed_to_master(share, heading, kin);
        if (is_held && (heading.process == kin.parent.token || is_the_masters)) {
            const uint64_t forked_ns = is_the_masters ? kin.parent.started_ns : self.started_ns;
            memcpy(parent.stem, stem.terminated(), stem.text().size + 1);
            parent.awaited_until_ns =
                heading.family != kin.family ? never : forked_ns + handover_ns;
            parent.is_the_masters = is_the_masters;
        } else if (!is_held && (heading.process == self.token || is_the_masters ||
                                (publish::may_be_orphan_of(self, kin.parent, share.pid, heading) &&
                                 !has_live_sibling(member, listing, kin, allocator)))) {
            replace(member, stem.text());
        }
    }
}

void watch_predecessor(const Member &member, const publish::Kin &kin) {
    if (parent.awaited_until_ns == 0)
        return;
    if (!publish::is_lock_held(member.service.outer(), parent.stem)) {
        os::Scratch memory;
        Listing listing;
        if (parent.is_the_masters || (member.service.list(listing, memory.allocator()) == 0 &&
                                      !has_live_sibling(member, listing, kin, memory.allocator())))
            replace(member, parent.stem);
        forget_predecessor();
    }
    if (os::wall_ns() > parent.awaited_until_ns)
        forget_predecessor();
}

void forget_predecessor() {
    parent.awaited_until_ns = 0;
}

void note_forebear(const publish::Process &process) {
    forebear = {process.pid, process.session};
}

bool has_become_a_daemon() {
    if (forebear.session == 0)
        return false;
    const publish::Kin kin = publish::Kin::of_this_process();
    return kin.self.session != forebear.session && kin.self.session != kin.parent.session;
}

} // namespace latmet::monitor
