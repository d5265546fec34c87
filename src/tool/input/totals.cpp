#include "tool/input/totals.hpp"

#include "os/time.hpp"
#include "service/family.hpp"
#include "service/sums.hpp"
#include "tool/base/error.hpp"
#include "tool/base/text.hpp"

#include <algorithm>
#include <fcntl.h>
#include <map>

namespace latmet::tool {
namespace {

using service::Entry;
using service::Heading;

constexpr int max_attempts = 1000;

template <class Value, class View>
void copy_out(Value &value, const View &view) {
    if constexpr (stats::HasKeys<View>) {
        stats::for_each_key([](auto, const auto &from, auto &to) { copy_out(to, from); }, view,
                            value);
    } else if constexpr (std::is_same_v<Value, View>) {
        value = view;
    } else if constexpr (std::is_same_v<View, Text>) {
        value = view_of(view);
    } else {
        value.resize(view.size);
        for (size_t i = 0; i < view.size; i++)
            copy_out(value[i], view[i]);
    }
}

bool has_orphan(uint64_t run_pid, const Heading &shard) {
    const os::File processes(os::open_file(AT_FDCWD, "/proc", O_RDONLY | O_DIRECTORY));
    os::DirectoryReader entries(processes.descriptor());
    while (const char *entry = entries.next()) {
        uint64_t pid = 0;
        service::Process process;
        service::Process parent;
        if (service::parse_number(entry, pid) && service::read_process(pid, process) &&
            process.command == shard.command && !process.is_ending &&
            service::read_process(process.parent_pid, parent) &&
            service::may_be_orphan_of(process, parent, run_pid, shard))
            return true;
    }
    return false;
}

struct Shard {
    std::string run;
    uint64_t pid = 0;
    service::LockState lock;
    Text bytes; // empty if it is damaged
    Heading heading;
};

class TotalsReader {
public:
    TotalsReader(const service::ServiceDirectory &service, uint64_t epoch)
        : service_(service), wanted_epoch_(epoch) {}

    std::optional<Totals> read(const std::vector<Snapshot> &others) {
        for (int attempt = 1; !gather(); attempt++) {
            if (attempt == max_attempts)
                throw system_failure(directory_name(), EAGAIN);
        }
        Heading ends = checkpoint_.heading;
        for (Shard *shard : shards_)
            settle(*shard, ends);
        // With no run left, the calls that were open at the crash are what a reader is after.
        const bool shows_crash = ends.live_runs == 0 && service::has_crashed(ends);
        service::Adder adder(memory_.allocator(), service::Scale::fine);
        if (has_checkpoint_)
            add(adder, checkpoint_, false, {Entry::checkpoint, totals_.epoch});
        for (size_t i = 0; i < shards_.size(); i++) {
            const Shard &shard = *shards_[i];
            add(adder, shard,
                shard.lock.is_held ||
                    (shows_crash && shard.heading.crashed_by_ns > ends.crashed_ns),
                entries_[i]);
            totals_.runs_with_shards.push_back(shard.run);
        }
        std::vector<SnapshotView> views;
        views.reserve(others.size());
        for (const Snapshot &other : others) {
            service::Figures figures{{}, views.emplace_back(other).get()};
            figures.heading.time_ns = static_cast<uint64_t>(other.time_ms) * millisecond;
            figures.heading.began_ns = static_cast<uint64_t>(other.run_began_ms) * millisecond;
            adder.add(figures, true);
        }
        const service::Figures *sum = adder.finish();
        if (sum == nullptr)
            throw system_failure(directory_name(), ENOMEM);
        if (sum->heading.time_ns == 0 && totals_.damaged.empty())
            return {};
        totals_.heading = sum->heading;
        totals_.heading.kin = {};
        totals_.snapshot = snapshot_of(*sum);
        return std::move(totals_);
    }

private:
    std::string directory_name() const {
        os::FileName name;
        service_.put_directory_name(name);
        return std::string(view_of(name.text()));
    }

    service::Listing list() {
        service::Listing listing;
        if (const int error = service_.list(listing, memory_.allocator()))
            throw system_failure(directory_name(), error);
        return listing;
    }

    // Gives false if the file has gone.
    bool take(const os::File &file, Shard &shard) {
        int error = service::read_figures_file(file, shard.bytes, memory_.allocator());
        if (error == 0)
            error = service::decode_heading(shard.bytes, shard.heading, memory_.allocator());
        if (error == -EBADMSG) {
            shard.bytes = {};
            shard.heading = {};
        } else if (error != 0 && error != -ENOENT) {
            throw system_failure(directory_name(), error);
        }
        return error != -ENOENT;
    }

    // Gives false if a compactor came between. What has been read is kept, so each try is shorter.
    bool gather() {
        if (totals_.epoch == 0)
            totals_.epoch = wanted_epoch_ != 0 ? wanted_epoch_ : list().epoch;
        const Entry checkpoint{Entry::checkpoint, totals_.epoch};
        const os::File checkpoint_file(service_.open(checkpoint));
        const service::Listing listing = list();
        os::FileStatus status;
        const bool exists = os::status_of(service_.descriptor(),
                                          service::EntryName(checkpoint).terminated(), status) == 0;
        has_checkpoint_ = checkpoint_file.error() != -ENOENT;
        if (exists != has_checkpoint_ ||
            (checkpoint_file.error() == 0 && !os::is_open_on(checkpoint_file.descriptor(), status)))
            return false;
        if (wanted_epoch_ == 0 && current_epoch(listing) != totals_.epoch) {
            totals_.epoch = current_epoch(listing);
            return false;
        }
        checkpoint_ = {};
        take(checkpoint_file, checkpoint_);
        shards_.clear();
        entries_.clear();
        bool is_whole = true;
        for (const Entry &entry : listing.of(Entry::shard)) {
            if (entry.epoch != totals_.epoch || checkpoint_.heading.has_taken(entry.name))
                continue;
            const auto [place, is_new] = known_.try_emplace(std::string(view_of(entry.name)));
            Shard &shard = place->second;
            if (is_new) {
                shard = {std::string(view_of(entry.run)),
                         entry.pid,
                         service_.lock_of(entry, listing),
                         {},
                         {}};
                is_whole = take(os::File(service_.open(entry)), shard) && is_whole;
            }
            shards_.push_back(&shard);
            entries_.push_back(entry);
        }
        return is_whole;
    }

    // A epoch whose first run has yet to publish does not hide the one before.
    static uint64_t current_epoch(const service::Listing &listing) {
        uint64_t epoch = 0;
        for (const Entry &entry : listing.entries) {
            if (entry.kind == Entry::shard || entry.kind == Entry::checkpoint)
                epoch = std::max(epoch, entry.epoch);
        }
        return epoch != 0 ? epoch : listing.epoch;
    }

    void settle(Shard &shard, Heading &ends) {
        Heading &heading = shard.heading;
        if (!shard.lock.is_held && shard.lock.exists && heading.due_ns != 0 &&
            shard.lock.note.kind != service::Note::moved && goes_on(shard))
            shard.lock = {};
        service::settle(heading, shard.lock);
        ends.live_runs += heading.live_runs;
        ends.ended_ns = std::max(ends.ended_ns, heading.ended_ns);
        ends.cleared_ns = std::max(ends.cleared_ns, heading.cleared_ns);
        ends.crashed_ns = std::max(ends.crashed_ns, heading.crashed_ns);
        ends.crashed_by_ns = std::max(ends.crashed_by_ns, heading.crashed_by_ns);
    }

    // Its successor publishes only after a timed call and a period, and must not be waited for in
    // vain if it is another program.
    bool goes_on(const Shard &shard) {
        const Heading &heading = shard.heading;
        const bool has_executed = service::lives(shard.pid, heading.process);
        const auto is_held = [](const Shard *other) { return other->lock.is_held; };
        if (!has_executed && (shard.lock.note.is_farewell() ||
                              std::any_of(shards_.begin(), shards_.end(), is_held) ||
                              !has_orphan(shard.pid, heading)))
            return false;
        service::Process process;
        if (!has_executed || os::wall_ns() < heading.due_ns + service::handover_ns ||
            (service::read_process(shard.pid, process) && process.command == heading.command))
            totals_.runs_handing_over.push_back(shard.run);
        totals_.runs_replaced.push_back(shard.run);
        return true;
    }

    void add(service::Adder &adder, const Shard &shard, bool is_present, const Entry &entry) {
        const int error = adder.add(shard.bytes, shard.heading, is_present);
        if (error == -EBADMSG)
            totals_.damaged.push_back(
                fmt::format("{}/{}", directory_name(), view_of(service::EntryName(entry).text())));
        else if (error != 0)
            throw system_failure(directory_name(), error);
    }

    const service::ServiceDirectory &service_;
    uint64_t wanted_epoch_;
    Arena memory_;
    Totals totals_;
    bool has_checkpoint_ = false;
    Shard checkpoint_;
    std::map<std::string, Shard> known_;
    std::vector<Shard *> shards_;
    std::vector<Entry> entries_;
};

} // namespace

Allocator Arena::allocator() {
    return {[](size_t bytes, void *memory) {
                return static_cast<std::pmr::memory_resource *>(memory)->allocate(bytes + 1);
            },
            static_cast<std::pmr::memory_resource *>(&memory_)};
}

std::optional<Totals> read_totals(const service::ServiceDirectory &service, uint64_t epoch,
                                  const std::vector<Snapshot> &others) {
    return TotalsReader(service, epoch).read(others);
}

Snapshot snapshot_of(const service::Figures &figures) {
    const Heading &heading = figures.heading;
    Snapshot snapshot;
    copy_out(snapshot, figures.snapshot);
    snapshot.source.run = fmt::format("{}{:016x}", Source::service_prefix, heading.term_id);
    snapshot.uptime_ns =
        std::max(snapshot.uptime_ns, saturating_subtract(heading.time_ns, heading.began_ns));
    snapshot.window_ns = snapshot.uptime_ns;
    snapshot.run_began_ms =
        snapshot.time_ms - static_cast<int64_t>(snapshot.uptime_ns / millisecond);
    for (Timer &timer : snapshot.timers) {
        timer.busy_ns = timer.totals.total_ns;
        timer.busy_ns += timer.open_ns;
    }
    return snapshot;
}

} // namespace latmet::tool
