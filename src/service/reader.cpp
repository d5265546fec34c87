#include "service/reader.hpp"

#include "os/time.hpp"
#include "service/sums.hpp"

#include <fcntl.h>
#include <fstream>

namespace latmet::service {
namespace {

constexpr int max_reading_attempts = 1000;

// Such a process is another instance of the program. It maps its run lock, NAME.PID.UID.RUN.lock.
// A successor that has changed its user is in another service too, so only this user's locks count.
bool publishes_in_another_service(uint64_t pid, const ServiceDirectory &service) {
    const std::string pid_and_user =
        '.' + std::to_string(pid) + '.' + std::to_string(service.uid()) + '.';
    std::ifstream maps("/proc/" + std::to_string(pid) + "/maps");
    for (std::string line; std::getline(maps, line);) {
        const std::string file = line.substr(line.rfind('/') + 1);
        const size_t name_size = file.find(pid_and_user);
        if (name_size == std::string::npos || !file.ends_with(lock_ending.data))
            continue;
        os::FileStatus status;
        return Text(file.data(), name_size) != service.name() ||
               os::status_of(service.outer(), file.c_str(), status) != 0;
    }
    return false;
}

bool has_orphan(const ServiceDirectory &service, const Part &shard) {
    const Heading heading = allowing_for_late_fork(shard.heading, shard.lock);
    const os::File processes(os::open_file(AT_FDCWD, "/proc", O_RDONLY | O_DIRECTORY));
    os::DirectoryReader entries(processes.descriptor());
    while (const char *entry = entries.next()) {
        uint64_t pid = 0;
        os::Process process;
        if (!parse_number(entry, pid) || !os::read_process(pid, process) ||
            process.command != heading.command || process.is_ending)
            continue;
        // A process loses its lock a moment before it loses its children.
        os::Process parent;
        if (!os::read_process(process.parent_pid, parent) || parent.is_ending)
            parent = {};
        if (may_be_orphan_of(process, parent, shard.entry.pid, heading) &&
            !publishes_in_another_service(pid, service))
            return true;
    }
    return false;
}

// Such a child removes the run's files at its next tick. A master that leaves workers has crashed.
bool has_publishing_successor(const Heading &run, Slice<Part> parts) {
    bool has_child = false;
    for (const Part &part : parts) {
        if (part.lock.is_held && part.heading.family == run.family)
            return false;
        has_child = has_child || (part.lock.is_held && part.heading.master == run.process);
    }
    return has_child && run.process != 0;
}

Successor find_successor(const ServiceDirectory &service, const Part &shard, Slice<Part> parts,
                         bool has_live_run) {
    const Heading &heading = shard.heading;
    const LockState &lock = shard.lock;
    if (lock.is_held || !lock.exists || heading.due_ns == 0 || lock.note.kind == Note::moved)
        return Successor::none;
    os::Process process;
    const bool has_executed = os::read_process(shard.entry.pid, process) &&
                              process.token == heading.process && !process.is_ending;
    if (has_executed) {
        const bool may_publish =
            process.command == heading.command || os::wall_ns() < heading.due_ns + handover_ns;
        return may_publish ? Successor::awaited : Successor::other_program;
    }
    if (lock.note.is_farewell())
        return Successor::none;
    if (has_live_run)
        return has_publishing_successor(heading, parts) ? Successor::publishing : Successor::none;
    return has_orphan(service, shard) ? Successor::awaited : Successor::none;
}

// An epoch whose first run has yet to publish does not hide the one before it.
uint64_t newest_epoch_with_figures(const Listing &listing) {
    uint64_t epoch = 0;
    for (const Entry &entry : listing.entries) {
        if (entry.kind == Entry::shard || entry.kind == Entry::checkpoint || entry.is_receipt())
            epoch = greater(epoch, entry.epoch);
    }
    return epoch != 0 ? epoch : listing.epoch;
}

// The decoded heading is left empty if the file is damaged.
int read_part(const os::File &file, Part &part, Allocator allocator) {
    int error = read_figures_file(file, part.bytes, allocator);
    if (error == 0)
        error = decode_heading(part.bytes, part.heading, allocator);
    if (error == -EBADMSG)
        part = {part.entry, part.lock};
    return error == -EBADMSG ? 0 : error;
}

// Appends the listed shards that `checkpoint` has not taken. Those in `known`, from the last
// attempt, are not read again, so each attempt is shorter. Returns -EAGAIN if one has gone.
int read_shards(const ServiceDirectory &service, const Listing &listing, const Heading &checkpoint,
                Slice<Part> known, Reading &reading, Allocator allocator) {
    const Part *next_known = known.begin();
    int result = 0;
    for (const Entry &entry : listing.of(Entry::shard)) {
        if (entry.epoch != reading.epoch || checkpoint.has_taken(entry.name))
            continue;
        while (next_known != known.end() && next_known->entry.is_before(entry))
            next_known++;
        Part &part = reading.parts[reading.parts.size++];
        if (next_known != known.end() && next_known->entry.name == entry.name) {
            part = *next_known;
            continue;
        }
        part = {entry, service.lock_of(entry, listing)};
        const int error =
            entry.is_gap() ? 0 : read_part(os::File(service.open(entry)), part, allocator);
        if (error != 0 && error != -ENOENT)
            return error;
        result = error != 0 ? -EAGAIN : result;
    }
    return result;
}

// Finds a checkpoint and the shards that go with it. Returns -EAGAIN if a compactor came between.
int gather_parts(const ServiceDirectory &service, bool wants_current, Reading &reading,
                 Allocator allocator) {
    Part checkpoint{{Entry::checkpoint, reading.epoch}};
    const os::File file(service.open(checkpoint.entry));
    Listing listing;
    if (const int error = service.list(listing, allocator))
        return error;
    if (wants_current && newest_epoch_with_figures(listing) != reading.epoch) {
        reading.epoch = newest_epoch_with_figures(listing);
        return -EAGAIN;
    }
    if (!service.is_current(checkpoint.entry, file))
        return -EAGAIN;
    reading.removal = find_removal(service, listing, reading.epoch, allocator);
    reading.has_new_gap = wants_current && listing.has_new_gap;
    const Slice<Part> known = reading.parts;
    reading.parts = {allocator.make<Part>(listing.of(Entry::shard).size + 1), 0};
    if (reading.parts.data == nullptr)
        return -ENOMEM;
    if (file.error() != -ENOENT) {
        if (const int error = read_part(file, checkpoint, allocator))
            return error;
        reading.parts[reading.parts.size++] = checkpoint;
    }
    return read_shards(service, listing, checkpoint.heading, known, reading, allocator);
}

// Settles each shard's heading. Returns the time of the crash that ended the service, or `never`.
uint64_t settle_parts(const ServiceDirectory &service, Slice<Part> parts) {
    bool has_live_run = false;
    for (const Part &part : parts)
        has_live_run = has_live_run || part.lock.is_held;
    Heading ends;
    for (Part &part : parts) {
        Heading &heading = part.heading;
        if (part.entry.kind == Entry::shard) {
            part.successor = find_successor(service, part, parts, has_live_run);
            settle(heading, part.successor == Successor::none ? part.lock : LockState());
        }
        ends.ended_ns = greater(ends.ended_ns, heading.ended_ns);
        ends.cleared_ns = greater(ends.cleared_ns, heading.cleared_ns);
        ends.crashed_ns = greater(ends.crashed_ns, heading.crashed_ns);
        ends.crashed_by_ns = greater(ends.crashed_by_ns, heading.crashed_by_ns);
    }
    return !has_live_run && has_crashed(ends) ? ends.crashed_ns : never;
}

} // namespace

int read_epoch(const ServiceDirectory &service, uint64_t epoch, Slice<const Figures> others,
               Reading &reading, Allocator allocator) {
    reading = {epoch, {}, {}};
    int error = -EAGAIN;
    for (int attempt = 0; attempt < max_reading_attempts && error == -EAGAIN; attempt++)
        error = gather_parts(service, epoch == 0, reading, allocator);
    if (error != 0)
        return error;

    const uint64_t crashed_ns = settle_parts(service, reading.parts);
    Adder adder(allocator, Scale::fine);
    for (Part &part : reading.parts) {
        if (part.entry.is_gap())
            continue;
        // After a crash, the calls that were open at the time are what a reader is after.
        const bool is_in_crash =
            part.entry.kind == Entry::shard && part.heading.crashed_by_ns > crashed_ns;
        error = adder.add(part.bytes, part.heading, part.lock.is_held || is_in_crash);
        part.is_damaged = error == -EBADMSG;
        if (error != 0 && !part.is_damaged)
            return error;
    }
    for (const Figures &other : others)
        adder.add(other, true);
    const Figures *sum = adder.finish();
    if (sum == nullptr)
        return -ENOMEM;
    reading.sum = *sum;
    for (const Part &part : reading.parts) {
        if (part.entry.is_gap())
            count_gap(reading.sum.heading, part.entry);
    }
    if (reading.has_new_gap)
        count_loss(reading.sum.heading, Loss::unpublished_calls);
    if (reading.sum.heading.term_id == 0)
        reading.sum.heading.term_id = service.identity_of(reading.epoch);
    return 0;
}

} // namespace latmet::service
