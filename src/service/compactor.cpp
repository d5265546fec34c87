#include "service/compactor.hpp"

#include "os/memory.hpp"
#include "os/time.hpp"
#include "service/compactor_lock.hpp"
#include "service/dead_runs.hpp"
#include "service/history.hpp"
#include "service/incidents.hpp"
#include "service/losses.hpp"
#include "service/sums.hpp"
#include "service/worst_calls.hpp"

namespace latmet::service {
namespace {

// Fewer ended shards are not worth rewriting the checkpoint for. A step takes this many, whatever
// their size.
constexpr size_t batch_size = 8;
constexpr size_t most_compacted = 256;
constexpr size_t most_sampled = 128;
// In the budget of a step, opening a file counts as reading this many bytes.
constexpr size_t cost_of_a_file = size_t{16} * 1024;
constexpr uint64_t most_draft_seconds = 60;
// With this many ended shards, a compactor that has done nothing for `stall_ns` is taken to be
// stopped.
constexpr size_t backlog_size = most_sampled / 2;
constexpr uint64_t stall_ns = 10 * second;

class Compactor {
public:
    Compactor(const ServiceDirectory &service, const Listing &listing, CompactorStep &step,
              Allocator allocator)
        : service_(service), step_(step), allocator_(allocator), listing_(listing) {}

    int run() {
        find_point();
        const size_t ended = count_ended();
        const bool has_unwanted_history =
            step_.history_bytes == 0 &&
            (!listing_.of(Entry::history_point).empty() || !listing_.incidents().empty());
        if (!needs_point() && ended < batch_size && !has_unwanted_history)
            return 0;
        const CompactorLock lock(service_);
        if (lock.error() == -EWOULDBLOCK && ended >= backlog_size && has_stalled())
            os::remove_file(service_.descriptor(), compactor_lock_file);
        if (lock.error() != 0)
            return lock.error() == -EWOULDBLOCK ? 0 : lock.error();
        lock_ = &lock;
        const int error = work(ended >= backlog_size);
        lock_ = nullptr;
        // -ENOENT means that another run has taken over, or that the directory has gone.
        return error == -ENOENT ? 0 : error;
    }

private:
    int list_files() {
        const int error = service_.list(listing_, allocator_);
        find_point();
        return error;
    }

    void find_point() {
        now_ = read_history_time(service_, listing_, allocator_);
        const Entry *newest = listing_.newest(Entry::history_point, listing_.epoch);
        step_.has_point = step_.history_bytes == 0 ||
                          (newest != nullptr && newest->second / seconds_between_points ==
                                                    now_.second / seconds_between_points);
    }

    bool needs_point() const {
        return !step_.has_point && (listing_.newest(Entry::shard, listing_.epoch) != nullptr ||
                                    listing_.newest(Entry::checkpoint, listing_.epoch) != nullptr);
    }

    // Counts the shards of ended runs, in a sample if there are many. An ended shard of an earlier
    // epoch counts as a whole batch.
    size_t count_ended() const {
        const Slice<Entry> shards = listing_.of(Entry::shard);
        const auto first = static_cast<size_t>(os::monotonic_ns() / microsecond);
        size_t ended = 0;
        bool has_old = false;
        for (size_t i = 0; i < lesser(shards.size, most_sampled); i++) {
            const Entry &shard = shards[(first % shards.size + i) % shards.size];
            const bool is_old = shard.epoch != listing_.epoch;
            if ((is_old || shards.size >= batch_size) &&
                !service_.lock_of(shard, listing_).is_held) {
                ended++;
                has_old = has_old || is_old;
            }
        }
        return has_old ? greater(ended, batch_size) : ended;
    }

    bool has_stalled() const {
        uint64_t changed_ns = 0;
        const auto consider = [&](const char *name) {
            os::FileStatus status;
            os::status_of(service_.descriptor(), name, status);
            changed_ns = greater(changed_ns, status.modified_ns);
        };
        consider(EntryName({Entry::checkpoint, listing_.epoch}).terminated());
        consider(compactor_lock_file);
        return saturating_subtract(os::wall_ns(), changed_ns) > stall_ns;
    }

    int work(bool has_backlog) {
        int error = list_files();
        if (error == 0 && !listing_.of(Entry::compactor_temporary).empty()) {
            // An earlier compactor was killed, or is stopped and must not finish its write.
            for (const Entry &file : listing_.of(Entry::compactor_temporary))
                service_.remove(file);
            error = list_files();
        }
        if (error != 0)
            return error;
        remove_abandoned_temporaries();
        // A draft holds up compaction, so a backlog drops the draft and puts off the history point.
        const Entry *draft = usable_draft(has_backlog);
        const bool is_whole =
            find_removal(service_, listing_, listing_.epoch, allocator_).kind == Removal::none;
        const bool makes_point = needs_point() && !has_backlog && is_whole;
        if (makes_point)
            error = make_point(draft);
        const bool has_draft = makes_point ? has_draft_ : draft != nullptr;
        // Compaction goes on after an error: a full disk may refuse the point, and this makes room.
        for (uint64_t epoch = next_epoch(0); epoch != 0; epoch = next_epoch(epoch)) {
            const int compact_error = epoch == listing_.epoch && has_draft ? 0 : compact(epoch);
            error = error != 0 ? error : compact_error;
            if (spent_ > step_.bytes && epoch != listing_.epoch)
                break;
        }
        if (list_files() == 0)
            thin_history(service_, listing_, now_, step_.history_bytes, allocator_);
        return error;
    }

    void remove_abandoned_temporaries() const {
        for (const Entry &file : listing_.of(Entry::shard_temporary)) {
            if (!service_.lock_of(file, listing_).is_held)
                service_.remove(file);
        }
    }

    // Returns the draft to go on with, if there is one, and removes all others.
    const Entry *usable_draft(bool has_backlog) const {
        const Entry *usable = nullptr;
        for (const Entry &draft : listing_.of(Entry::draft)) {
            const bool is_recent =
                draft.epoch == listing_.epoch && now_.second - draft.second <= most_draft_seconds;
            const bool is_wanted = usable == nullptr && !step_.has_point && !has_backlog;
            if (is_recent && is_wanted && !service_.has(draft.as(Entry::history_point)))
                usable = &draft;
            else
                service_.remove(draft);
        }
        return usable;
    }

    // The next epoch that has a shard, or 0.
    uint64_t next_epoch(uint64_t after) const {
        uint64_t next = 0;
        for (const Entry &shard : listing_.of(Entry::shard))
            next = shard.epoch > after && (next == 0 || shard.epoch < next) ? shard.epoch : next;
        return next;
    }

    bool has_done_enough(size_t shards) const {
        return (shards >= batch_size && spent_ > step_.bytes) ||
               (step_.is_leaving != nullptr && step_.is_leaving->load_relaxed());
    }

    // Adds a file to the sum, and gives its `heading`. `lock` is null unless the file is a shard.
    int add(Adder &adder, const Entry &entry, const LockState *lock, Heading &heading) {
        if (entry.is_gap()) {
            count_gap(heading, entry);
            adder.add(Figures{heading, {.sources = 0}}, false);
            return 0;
        }
        Text bytes;
        int error = service_.read(entry, bytes, allocator_);
        spent_ += bytes.size + cost_of_a_file;
        if (error == 0)
            error = decode_heading(bytes, heading, allocator_);
        if (error != 0)
            return error;
        if (lock != nullptr)
            settle(heading, *lock);
        return adder.add(bytes, heading, lock == nullptr || lock->is_held);
    }

    // The epoch's total would fall without the file, so the current epoch ends first.
    void set_aside(const Entry &entry) {
        const int error = entry.epoch == listing_.epoch
                              ? end_epoch(service_, entry.epoch, Loss::damage)
                              : leave_gap(service_, entry.epoch, Loss::damage);
        if (error != 0)
            return;
        EntryName name(entry);
        step_.damaged.clear();
        step_.damaged << name.text();
        if (os::rename_file(service_.descriptor(), name.terminated(), damaged_file) != 0)
            os::remove_directory(service_.descriptor(), name.terminated());
    }

    // A checkpoint that was never written is an empty one. One that has just been removed must not
    // be written anew, since that would hide the loss.
    int add_checkpoint(Adder &adder, uint64_t epoch, Heading &heading) {
        const Entry checkpoint{Entry::checkpoint, epoch};
        const int error = add(adder, checkpoint, nullptr, heading);
        const bool should_exist =
            listing_.has(checkpoint) ||
            (epoch == listing_.epoch && listing_.has({Entry::checkpoint_receipt, epoch}));
        if (error != -EBADMSG)
            return error == -ENOENT && !should_exist ? 0 : error;
        set_aside(checkpoint);
        return -ENOENT;
    }

    int write(const Entry &entry, const Figures *figures) const {
        return write(EntryName(entry).terminated(),
                     figures != nullptr ? encode(*figures, allocator_) : Text());
    }

    // Empty bytes leave the file as it is.
    int write(const char *name, Text bytes) const {
        const auto is_compactor = [](const void *lock) {
            return static_cast<const CompactorLock *>(lock)->is_in_place();
        };
        return service_.write(name, step_.own_shard.as(Entry::compactor_temporary), bytes,
                              is_compactor, lock_);
    }

    int make_point(const Entry *draft) {
        const uint64_t epoch = listing_.epoch;
        const Entry point{Entry::history_point, epoch,
                          draft != nullptr ? draft->second : now_.second};
        Adder adder(allocator_, Scale::coarse);
        Heading checkpoint;
        Entry last{Entry::start};
        const int error = draft != nullptr ? resume(adder, *draft, checkpoint, last)
                                           : add_checkpoint(adder, epoch, checkpoint);
        int result = error != 0 ? error : add_shards(adder, checkpoint, last);
        Figures *figures = result == 0 ? adder.finish() : nullptr;
        if (figures != nullptr) {
            figures->heading.taken = {&last.name, has_draft_ ? size_t{1} : 0};
            // After a failure, the next history point brings the same calls.
            write(worst_calls_file, add_worst_calls(service_, figures->snapshot.slow_calls,
                                                    step_.history_bytes, allocator_));
            trim_for_history(*figures, now_);
        }
        if (result == 0)
            result = write(has_draft_ ? point.as(Entry::draft) : point, figures);
        has_draft_ = has_draft_ && result == 0;
        if (!has_draft_)
            service_.remove(point.as(Entry::draft));
        step_.has_point = !has_draft_ && result != -EBADMSG;
        // A damaged shard is replaced at its run's next tick, or set aside by compaction.
        return result == -EBADMSG ? 0 : result;
    }

    int resume(Adder &adder, const Entry &draft, Heading &checkpoint, Entry &last) {
        Heading heading;
        if (const int error = add(adder, draft, nullptr, heading))
            return error;
        if (heading.taken.size != 1 || !last.parse(heading.taken[0]))
            return -EBADMSG;
        const int error =
            service_.read_heading({Entry::checkpoint, draft.epoch}, checkpoint, allocator_);
        return error == -ENOENT ? 0 : error;
    }

    // Adds the shards that come after `last`, and moves `last` along. If the budget runs out first,
    // the sum is a draft.
    int add_shards(Adder &adder, const Heading &checkpoint, Entry &last) {
        size_t added = 0;
        for (const Entry &shard : listing_.of(Entry::shard)) {
            if (shard.epoch != listing_.epoch || !last.is_before(shard) ||
                checkpoint.has_taken(shard.name))
                continue;
            has_draft_ = added != 0 && has_done_enough(added);
            if (has_draft_)
                break;
            const LockState lock = service_.lock_of(shard, listing_);
            Heading heading;
            if (const int error = add(adder, shard, &lock, heading))
                return error;
            last = shard;
            added++;
        }
        return 0;
    }

    int compact(uint64_t epoch) {
        const Slice<Entry> shards = listing_.of(Entry::shard);
        const Entry *first = shards.begin();
        while (first != shards.end() &&
               (first->epoch != epoch || service_.lock_of(*first, listing_).is_held))
            first++;
        if (first == shards.end())
            return 0;
        Adder adder(allocator_, Scale::fine);
        Heading checkpoint;
        int error = add_checkpoint(adder, epoch, checkpoint);
        if (error == 0)
            error = remove_shards(checkpoint.taken);
        if (error == 0 && checkpoint.has_receipts == 0 && listing_.has({Entry::checkpoint, epoch}))
            error = remove_old_receipts(epoch);
        Slice<Text> taken{allocator_.make<Text>(most_compacted), 0};
        if (error != 0 || taken.data == nullptr)
            return error != 0 ? error : -ENOMEM;
        bool has_changed = false;
        for (const Entry *shard = first;
             shard != shards.end() && taken.size < most_compacted && !has_done_enough(taken.size);
             shard++) {
            if (shard->epoch == epoch && !checkpoint.has_taken(shard->name))
                has_changed = take(adder, *shard, taken) || has_changed;
        }
        if (!has_changed)
            return 0;
        Figures *figures = adder.finish();
        if (figures != nullptr) {
            figures->heading.taken = taken;
            figures->heading.has_receipts = 1;
        }
        error = write({Entry::checkpoint, epoch}, figures);
        if (error != 0)
            return error;
        if (epoch == listing_.epoch && !listing_.has({Entry::checkpoint_receipt, epoch}))
            service_.create({Entry::checkpoint_receipt, epoch});
        prune_dead_runs(service_, listing_);
        return remove_shards(taken);
    }

    // Takes the shard if its run has ended. Returns whether the sum has changed.
    bool take(Adder &adder, const Entry &shard, Slice<Text> &taken) {
        LockState lock = service_.lock_of(shard, listing_);
        // Removing the temporary file fences off a run that has lost its lock without knowing it.
        if (lock.is_held || service_.remove(shard.as(Entry::shard_temporary)) != 0)
            return false;
        Heading heading;
        // A process that outlives its lock has executed another program, which is no crash.
        if (lock.exists && lock.note.kind != Note::moved && !lock.note.tells_of_loss() &&
            service_.read_heading(shard, heading, allocator_) == 0 &&
            os::process_lives(shard.pid, heading.process)) {
            remove_files_of_run(shard);
            lock = {};
        }
        const int error = add(adder, shard, &lock, heading);
        if (error == 0)
            taken[taken.size++] = shard.name;
        else if (error == -EBADMSG)
            set_aside(shard);
        if (error == 0 && heading.crashed_ns != 0 && step_.history_bytes != 0)
            keep_crash(shard, heading);
        return error == 0;
    }

    // These two are apart from `take`, so that their names take no stack while it adds a shard.
    void remove_files_of_run(const Entry &shard) const {
        os::FileName stem;
        service_.put_stem(stem, shard);
        remove_run_files(service_.outer(), stem.text());
    }

    // After a failure, the run's own snapshot still tells of the crash.
    void keep_crash(const Entry &shard, const Heading &heading) const {
        os::Scratch memory;
        write(EntryName(shard.as(Entry::crash)).terminated(),
              crash_file_from(service_, shard, heading, memory.allocator()));
    }

    // These are for shards that a compactor of 0.2.0 has taken.
    int remove_old_receipts(uint64_t epoch) const {
        for (const Entry &receipt : listing_.of(Entry::shard_receipt)) {
            const bool is_old = receipt.epoch == epoch && !listing_.has(receipt.as(Entry::shard));
            if (const int error = is_old ? service_.remove(receipt) : 0)
                return error;
        }
        return 0;
    }

    int remove_shards(Slice<const Text> names) const {
        for (const Text name : names) {
            Entry shard;
            if (!shard.parse(name) || shard.kind != Entry::shard)
                continue;
            int error = service_.remove(shard.as(Entry::shard_receipt));
            if (error == 0)
                error = service_.remove(shard);
            if (error != 0)
                return error;
        }
        return 0;
    }

    const ServiceDirectory &service_;
    CompactorStep &step_;
    Allocator allocator_;
    Listing listing_;
    const CompactorLock *lock_ = nullptr;
    HistoryTime now_;
    size_t spent_ = 0;
    bool has_draft_ = false;
};

} // namespace

int run_compactor(const ServiceDirectory &service, const Listing &listing, CompactorStep &step,
                  Allocator allocator) {
    return Compactor(service, listing, step, allocator).run();
}

} // namespace latmet::service
