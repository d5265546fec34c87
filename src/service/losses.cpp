#include "service/losses.hpp"

#include "format/numbers.hpp"
#include "os/time.hpp"

#include <fcntl.h>

namespace latmet::service {
namespace {

bool has_figures(const Listing &listing, uint64_t epoch) {
    for (const Entry &shard : listing.of(Entry::shard)) {
        if (shard.epoch == epoch && !shard.is_gap())
            return true;
    }
    return listing.has({Entry::checkpoint, epoch});
}

// A compactor of 0.2.0 takes shards and leaves their receipts behind.
bool are_receipts_current(const ServiceDirectory &service, uint64_t epoch, Allocator allocator) {
    Heading heading;
    const int error = service.read_heading({Entry::checkpoint, epoch}, heading, allocator);
    return error == -ENOENT || (error == 0 && heading.has_receipts != 0);
}

} // namespace

void count_loss(Heading &sum, Loss loss) {
    (loss == Loss::unpublished_calls ? sum.runs_cut_short : sum.damaged_files)++;
    sum.removed_files += loss == Loss::removal ? 1 : 0;
}

void count_gap(Heading &sum, const Entry &gap) {
    count_loss(sum, static_cast<Loss>(gap.join_number));
}

uint64_t losses_in(const Heading &sum) {
    return saturating_add(sum.runs_cut_short, sum.damaged_files);
}

int leave_new_gap(os::Path &service_path) {
    const size_t directory_size = service_path.text().size;
    os::Path &gap = service_path;
    gap << '/' << new_gap_file;
    const os::File file(os::open_file(AT_FDCWD, gap.terminated(), O_WRONLY | O_CREAT | O_EXCL,
                                      os::lasting_file_mode));
    if (file.error() == 0 || file.error() == -EEXIST)
        return 0;
    // A rename needs no inode and no descriptor. The protocol allows for the loss of this file.
    os::Path spare;
    spare << gap.text().first(directory_size) << '/' << compactor_lock_file;
    return os::rename_file(AT_FDCWD, spare.terminated(), gap.terminated());
}

void book_new_gap(const ServiceDirectory &service, uint64_t epoch) {
    format::ShortString<16> unique;
    unique << format::Hex{os::wall_ns() ^ os::monotonic_ns() << 32, 16};
    const Entry gap{Entry::shard, epoch, 0, 0, unique.text(), uint64_t(Loss::unpublished_calls)};
    os::rename_file(service.descriptor(), new_gap_file, EntryName(gap).terminated());
}

// The name is fixed, so that the runs which find the same loss count it once.
int leave_gap(const ServiceDirectory &service, uint64_t epoch, Loss loss) {
    return service.create({Entry::shard, epoch, 0, 0, "0000000000000000", uint64_t(loss)});
}

int end_epoch(const ServiceDirectory &service, uint64_t epoch, Loss loss) {
    const int error = leave_gap(service, epoch + 1, loss);
    return error != 0 ? error : service.create({Entry::start, epoch + 1});
}

Removal find_removal(const ServiceDirectory &service, const Listing &listing, uint64_t epoch,
                     Allocator allocator) {
    // A cleaner that goes by age removes a file together with its receipt, but the start file
    // first.
    if (!listing.has({Entry::start, epoch}) && has_figures(listing, epoch))
        return {Removal::for_good, {Entry::start, epoch}};
    if (listing.has({Entry::checkpoint_receipt, epoch}) && !listing.has({Entry::checkpoint, epoch}))
        return {Removal::for_good, {Entry::checkpoint, epoch}};
    Removal found;
    for (const Entry &receipt : listing.of(Entry::shard_receipt)) {
        const Entry shard = receipt.as(Entry::shard);
        if (receipt.epoch != epoch || listing.has(shard))
            continue;
        if (!are_receipts_current(service, epoch, allocator))
            break;
        // Since the listing, the run may have written its shard again, and a compactor taken it.
        if (!service.lock_of(receipt, listing).is_held && !service.has(shard) &&
            service.has(receipt))
            return {Removal::for_good, shard};
        found = {Removal::until_next_tick, shard};
    }
    return found;
}

} // namespace latmet::service
