#include "service/dead_runs.hpp"

#include "os/memory.hpp"

namespace latmet::service {
namespace {

size_t count_dots(Text text) {
    size_t dots = 0;
    for (const char byte : text)
        dots += byte == '.' ? 1 : 0;
    return dots;
}

struct DeadRun {
    os::FileName stem;
    uint64_t written_ns = 0;
};

bool is_shard_listed(const Listing &listing, Text stem) {
    for (const Entry &shard : listing.of(Entry::shard)) {
        if (stem.ends_with(shard.run))
            return true;
    }
    return false;
}

} // namespace

void prune_dead_runs(const ServiceDirectory &service, const Listing &listing, size_t kept) {
    const int directory = service.outer();
    const Text name = service.name();
    // The newest so far, and one place for the next candidate.
    os::Scratch memory;
    auto *runs = memory.allocator().make<DeadRun>(dead_runs_kept + 1);
    if (runs == nullptr)
        return;
    DeadRun *spare = runs;
    size_t seen = 0;
    os::DirectoryReader reader(directory);
    while (const char *entry = reader.next()) {
        const Text file = entry;
        const Text stem = file.first(file.size - lesser(file.size, lock_ending.size));
        const bool has_the_name = stem.starts_with(name) && stem.after(name.size).starts_with(".");
        if (!file.ends_with(lock_ending) || !has_the_name || count_dots(stem) != 3)
            continue;
        const LockState lock = state_of_lock(directory, stem);
        if (lock.is_held || !lock.exists)
            continue;
        // The compactor has yet to count this loss.
        if (lock.note.tells_of_loss() && is_shard_listed(listing, stem))
            continue;
        if (lock.note.kind == Note::ended || lock.note.kind == Note::moved) {
            remove_run_files(directory, stem);
            continue;
        }
        spare->stem.clear();
        spare->stem << stem;
        spare->written_ns = last_written_ns(directory, stem);
        if (++seen <= lesser(kept, dead_runs_kept)) {
            spare++;
            continue;
        }
        for (DeadRun &run : Slice<DeadRun>{runs, lesser(kept, dead_runs_kept) + 1}) {
            if (run.written_ns < spare->written_ns)
                spare = &run;
        }
        remove_run_files(directory, spare->stem.text());
    }
}

} // namespace latmet::service
