#include "service/compactor.hpp"

#include "os/time.hpp"
#include "service/family.hpp"
#include "service/history.hpp"
#include "service/sums.hpp"

#include <fcntl.h>
#include <sys/file.h>

namespace latmet::service {
namespace {

// Fewer are not worth rewriting the past for, and a step takes this many whatever their size.
constexpr size_t batch_size = 8;
constexpr size_t most_folded = 256;
constexpr size_t most_sampled = 128;
constexpr size_t cost_of_a_file = size_t{16} * 1024;
constexpr uint64_t most_draft_seconds = 60;
// With such a backlog, a keeper that has done nothing for so long is taken to be stopped.
constexpr size_t backlog_size = most_sampled / 2;
constexpr uint64_t patience_ns = 10 * second;

class Keeper {
public:
    Keeper(const ServiceDirectory &service, KeepersStep &step, Allocator allocator)
        : service_(service), step_(step), allocator_(allocator) {}

    int run() {
        if (const int error = look())
            return error;
        const size_t ended = count_ended();
        if (!needs_moment() && ended < batch_size &&
            (step_.history_bytes != 0 || listing_.of(Entry::moment).empty()))
            return 0;
        const KeepersLock lock(service_);
        if (lock.error() == -EWOULDBLOCK && ended >= backlog_size && has_stalled())
            os::remove_file(service_.descriptor(), keepers_lock_file);
        if (lock.error() != 0)
            return lock.error() == -EWOULDBLOCK ? 0 : lock.error();
        lock_ = &lock;
        const int error = work(ended >= backlog_size);
        lock_ = nullptr;
        // It means that another run has taken over, or that the directory has gone.
        return error == -ENOENT ? 0 : error;
    }

private:
    int look() {
        const int error = service_.list(listing_, allocator_);
        now_second_ = os::wall_ns() / second;
        const Entry *newest = listing_.newest(Entry::moment, listing_.term);
        step_.has_moment = step_.history_bytes == 0 ||
                           (newest != nullptr && newest->second / seconds_between_moments ==
                                                     now_second_ / seconds_between_moments);
        return error;
    }

    bool needs_moment() const {
        return !step_.has_moment && (listing_.newest(Entry::share, listing_.term) != nullptr ||
                                     listing_.newest(Entry::past, listing_.term) != nullptr);
    }

    // Of a sample, where there are many. One of an earlier term counts as a batch.
    size_t count_ended() const {
        const Slice<Entry> shares = listing_.of(Entry::share);
        const auto first = static_cast<size_t>(os::monotonic_ns() / microsecond);
        size_t ended = 0;
        bool has_old = false;
        for (size_t i = 0; i < lesser(shares.size, most_sampled); i++) {
            const Entry &share = shares[(first % shares.size + i) % shares.size];
            const bool is_old = share.term != listing_.term;
            if ((is_old || shares.size >= batch_size) &&
                !service_.lock_of(share, listing_).is_held) {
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
        consider(EntryName({Entry::past, listing_.term}).terminated());
        consider(keepers_lock_file);
        return saturating_subtract(os::wall_ns(), changed_ns) > patience_ns;
    }

    int work(bool has_backlog) {
        int error = look();
        if (error == 0 && !listing_.of(Entry::unkept).empty()) {
            // An earlier keeper was killed, or is stopped and must not finish.
            for (const Entry &file : listing_.of(Entry::unkept))
                service_.remove(file);
            error = look();
        }
        if (error != 0)
            return error;
        remove_abandoned_temporaries();
        // A draft holds up folding, which a backlog needs first.
        const Entry *draft = usable_draft(has_backlog);
        if (needs_moment() && !has_backlog)
            error = make_moment(draft);
        const bool has_draft =
            has_draft_ || (draft != nullptr && !needs_moment() && !step_.has_moment);
        // A full disk may refuse the moment, and folding makes room.
        for (uint64_t term = next_term(0); term != 0; term = next_term(term)) {
            const int fold_error = term == listing_.term && has_draft ? 0 : fold(term);
            error = error != 0 ? error : fold_error;
            if (spent_ > step_.bytes && term != listing_.term)
                break;
        }
        if (look() == 0)
            thin_history(service_, listing_, step_.history_bytes, allocator_);
        return error;
    }

    void remove_abandoned_temporaries() const {
        for (const Entry &file : listing_.of(Entry::unshared)) {
            if (!service_.lock_of(file, listing_).is_held)
                service_.remove(file);
        }
    }

    // Removes the others.
    const Entry *usable_draft(bool has_backlog) const {
        const Entry *usable = nullptr;
        for (const Entry &draft : listing_.of(Entry::draft)) {
            if (usable == nullptr && draft.term == listing_.term && !step_.has_moment &&
                !has_backlog && now_second_ - draft.second <= most_draft_seconds &&
                !service_.has(draft.as(Entry::moment)))
                usable = &draft;
            else
                service_.remove(draft);
        }
        return usable;
    }

    // Of those that have a share.
    uint64_t next_term(uint64_t after) const {
        uint64_t next = 0;
        for (const Entry &share : listing_.of(Entry::share))
            next = share.term > after && (next == 0 || share.term < next) ? share.term : next;
        return next;
    }

    bool has_done_enough(size_t shares) const {
        return (shares >= batch_size && spent_ > step_.bytes) ||
               (step_.is_leaving != nullptr && step_.is_leaving->load_relaxed());
    }

    // For a share, `lock` is its run's. `heading` gets the file's own.
    int add(Adder &adder, const Entry &entry, const LockState *lock, Heading &heading) {
        Text bytes;
        int error = service_.read(entry, bytes, allocator_);
        spent_ += bytes.size + cost_of_a_file;
        if (error == -EACCES || error == -EIO)
            return -EBADMSG;
        if (error == 0)
            error = decode_heading(bytes, heading, allocator_);
        if (error != 0)
            return error;
        if (lock != nullptr)
            settle(heading, *lock);
        return adder.add(bytes, heading, lock == nullptr || lock->is_held);
    }

    int set_aside(const Entry &entry) {
        EntryName name(entry);
        step_.damaged.clear();
        step_.damaged << name.text();
        if (os::rename_file(service_.descriptor(), name.terminated(), damaged_file) == 0)
            return 0;
        return os::remove_directory(service_.descriptor(), name.terminated());
    }

    static void count_damage(Adder &adder) {
        Figures figures;
        figures.snapshot.sources = 0;
        figures.heading.damaged_files = 1;
        adder.add(figures, false);
    }

    // A missing past is an empty one. A damaged one ends its term, whose totals would fall.
    int add_past(Adder &adder, uint64_t term, Heading &heading) {
        const Entry past{Entry::past, term};
        const int error = add(adder, past, nullptr, heading);
        if (error != -EBADMSG)
            return error == -ENOENT ? 0 : error;
        if (term == listing_.term) {
            os::File(os::open_file(service_.descriptor(),
                                   EntryName({Entry::start, term + 1}).terminated(),
                                   O_WRONLY | O_CREAT | O_EXCL, 0644))
                .close();
            Adder next(allocator_, Scale::fine);
            count_damage(next);
            write({Entry::past, term + 1}, next.finish());
        }
        set_aside(past);
        return -ENOENT;
    }

    int write(const Entry &entry, const Figures *figures) const {
        const auto is_keeper = [](const void *lock) {
            return static_cast<const KeepersLock *>(lock)->is_in_place();
        };
        return service_.write(entry, step_.own_share.as(Entry::unkept),
                              figures != nullptr ? encode(*figures, allocator_) : Text(), is_keeper,
                              lock_);
    }

    int make_moment(const Entry *draft) {
        const uint64_t term = listing_.term;
        const Entry moment{Entry::moment, term, draft != nullptr ? draft->second : now_second_};
        Adder adder(allocator_, Scale::coarse);
        Heading past;
        Entry last{Entry::start};
        const int error =
            draft != nullptr ? resume(adder, *draft, past, last) : add_past(adder, term, past);
        int result = error != 0 ? error : add_shares(adder, past, last);
        Figures *figures = result == 0 ? adder.finish() : nullptr;
        if (figures != nullptr) {
            figures->heading.taken = {&last.name, has_draft_ ? size_t{1} : 0};
            trim_for_history(*figures);
        }
        if (result == 0)
            result = write(has_draft_ ? moment.as(Entry::draft) : moment, figures);
        has_draft_ = has_draft_ && result == 0;
        if (!has_draft_)
            service_.remove(moment.as(Entry::draft));
        step_.has_moment = !has_draft_ && result != -EBADMSG;
        // A damaged share is replaced at its run's next tick, or set aside by folding.
        return result == -EBADMSG ? 0 : result;
    }

    int resume(Adder &adder, const Entry &draft, Heading &past, Entry &last) {
        Heading heading;
        if (const int error = add(adder, draft, nullptr, heading))
            return error;
        if (heading.taken.size != 1 || !last.parse(heading.taken[0]))
            return -EBADMSG;
        const int error = service_.read_heading({Entry::past, draft.term}, past, allocator_);
        return error == -ENOENT ? 0 : error;
    }

    // Those after `last`, which follows along.
    int add_shares(Adder &adder, const Heading &past, Entry &last) {
        size_t added = 0;
        for (const Entry &share : listing_.of(Entry::share)) {
            if (share.term != listing_.term || !last.is_before(share) || past.has_taken(share.name))
                continue;
            has_draft_ = added != 0 && has_done_enough(added);
            if (has_draft_)
                break;
            const LockState lock = service_.lock_of(share, listing_);
            Heading heading;
            if (const int error = add(adder, share, &lock, heading))
                return error;
            last = share;
            added++;
        }
        return 0;
    }

    int fold(uint64_t term) {
        const Slice<Entry> shares = listing_.of(Entry::share);
        const Entry *first = shares.begin();
        while (first != shares.end() &&
               (first->term != term || service_.lock_of(*first, listing_).is_held))
            first++;
        if (first == shares.end())
            return 0;
        Adder adder(allocator_, Scale::fine);
        Heading past;
        int error = add_past(adder, term, past);
        if (error == 0)
            error = remove_shares(past.taken);
        Slice<Text> taken{allocator_.make<Text>(most_folded), 0};
        if (error != 0 || taken.data == nullptr)
            return error != 0 ? error : -ENOMEM;
        bool has_changed = false;
        for (const Entry *share = first;
             share != shares.end() && taken.size < most_folded && !has_done_enough(taken.size);
             share++) {
            if (share->term == term && !past.has_taken(share->name))
                has_changed = take(adder, *share, taken) || has_changed;
        }
        if (!has_changed)
            return 0;
        Figures *figures = adder.finish();
        if (figures != nullptr)
            figures->heading.taken = taken;
        error = write({Entry::past, term}, figures);
        if (error != 0)
            return error;
        prune_dead_runs(service_.outer(), service_.name());
        return remove_shares(taken);
    }

    // Gives whether the past has changed.
    bool take(Adder &adder, const Entry &share, Slice<Text> &taken) {
        LockState lock = service_.lock_of(share, listing_);
        // A run that has lost its lock unawares can no longer replace the share after this.
        if (lock.is_held || service_.remove(share.as(Entry::unshared)) != 0)
            return false;
        Heading heading;
        if (lock.exists && lock.note.kind != Note::moved &&
            service_.read_heading(share, heading, allocator_) == 0 &&
            lives(share.pid, heading.process)) {
            os::FileName stem;
            service_.put_stem(stem, share);
            remove_run_files(service_.outer(), stem.text());
            lock = {};
        }
        const int error = add(adder, share, &lock, heading);
        if (error == 0)
            taken[taken.size++] = share.name;
        const bool is_damaged = error == -EBADMSG && set_aside(share) == 0;
        if (is_damaged)
            count_damage(adder);
        return error == 0 || is_damaged;
    }

    int remove_shares(Slice<const Text> names) const {
        for (const Text name : names) {
            Entry share;
            const int error =
                share.parse(name) && share.kind == Entry::share ? service_.remove(share) : 0;
            if (error != 0)
                return error;
        }
        return 0;
    }

    const ServiceDirectory &service_;
    KeepersStep &step_;
    Allocator allocator_;
    const KeepersLock *lock_ = nullptr;
    Listing listing_;
    uint64_t now_second_ = 0;
    size_t spent_ = 0;
    bool has_draft_ = false;
};

} // namespace

int keep(const ServiceDirectory &service, KeepersStep &step, Allocator allocator) {
    return Keeper(service, step, allocator).run();
}

KeepersLock::KeepersLock(const ServiceDirectory &service)
    : directory_(service.descriptor()),
      file_(os::open_file(directory_, keepers_lock_file, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK,
                          0600)),
      error_(file_.error() != 0 ? file_.error()
                                : os::lock_file(file_.descriptor(), LOCK_EX | LOCK_NB)) {
    if (error_ == 0 && !is_in_place())
        error_ = -EWOULDBLOCK;
}

// Closing is not enough: a fork may have copied the descriptor.
KeepersLock::~KeepersLock() {
    if (file_.error() == 0)
        os::lock_file(file_.descriptor(), LOCK_UN);
}

bool KeepersLock::is_in_place() const {
    os::FileStatus status;
    return os::status_of(directory_, keepers_lock_file, status) == 0 &&
           os::is_open_on(file_.descriptor(), status);
}

} // namespace latmet::service
