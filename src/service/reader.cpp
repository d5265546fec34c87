#include "service/reader.hpp"

#include "os/time.hpp"
#include "service/sums.hpp"

#include <fcntl.h>

namespace latmet::service {
namespace {

constexpr int max_reading_attempts = 1000;

bool has_orphan(const Part &shard) {
    const os::File processes(os::open_file(AT_FDCWD, "/proc", O_RDONLY | O_DIRECTORY));
    os::DirectoryReader entries(processes.descriptor());
    while (const char *entry = entries.next()) {
        uint64_t pid = 0;
        os::Process process;
        os::Process parent;
        if (parse_number(entry, pid) && os::read_process(pid, process) &&
            process.command == shard.heading.command && !process.is_ending &&
            os::read_process(process.parent_pid, parent) &&
            may_be_orphan_of(process, parent, shard.entry.pid, shard.heading))
            return true;
    }
    return false;
}

Successor find_successor(const Part &shard, bool has_live_run) {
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
    const bool has_forked = !lock.note.is_farewell() && !has_live_run && has_orphan(shard);
    return has_forked ? Successor::awaited : Successor::none;
}

// An epoch whose first run has yet to publish does not hide the one before it.
uint64_t newest_epoch_with_figures(const Listing &listing) {
    uint64_t epoch = 0;
    for (const Entry &entry : listing.entries) {
        if (entry.kind == Entry::shard || entry.kind == Entry::checkpoint)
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
        const int error = read_part(os::File(service.open(entry)), part, allocator);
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
uint64_t settle_parts(Slice<Part> parts) {
    bool has_live_run = false;
    for (const Part &part : parts)
        has_live_run = has_live_run || part.lock.is_held;
    Heading ends;
    for (Part &part : parts) {
        Heading &heading = part.heading;
        if (part.entry.kind == Entry::shard) {
            part.successor = find_successor(part, has_live_run);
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

    const uint64_t crashed_ns = settle_parts(reading.parts);
    Adder adder(allocator, Scale::fine);
    for (Part &part : reading.parts) {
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
    return 0;
}

} // namespace latmet::service
