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

bool has_orphan(uint64_t run_pid, const Heading &share) {
    const os::File processes(os::open_file(AT_FDCWD, "/proc", O_RDONLY | O_DIRECTORY));
    os::DirectoryReader entries(processes.descriptor());
    while (const char *entry = entries.next()) {
        uint64_t pid = 0;
        service::Process process;
        service::Process parent;
        if (service::parse_number(entry, pid) && service::read_process(pid, process) &&
            process.command == share.command && !process.is_ending &&
            service::read_process(process.parent_pid, parent) &&
            service::may_be_orphan_of(process, parent, run_pid, share))
            return true;
    }
    return false;
}

struct Share {
    std::string run;
    uint64_t pid = 0;
    service::LockState lock;
    Text bytes; // empty if it is damaged
    Heading heading;
};

class TotalsReader {
public:
    TotalsReader(const service::ServiceDirectory &service, uint64_t term)
        : service_(service), wanted_term_(term) {}

    std::optional<Totals> read(const std::vector<Snapshot> &others) {
        for (int attempt = 1; !gather(); attempt++) {
            if (attempt == max_attempts)
                throw system_failure(directory_name(), EAGAIN);
        }
        Heading ends = past_.heading;
        for (Share *share : shares_)
            settle(*share, ends);
        // With no run left, the calls that were open at the crash are what a reader is after.
        const bool shows_crash = ends.live_runs == 0 && service::has_crashed(ends);
        service::Adder adder(memory_.allocator(), service::Scale::fine);
        if (has_past_)
            add(adder, past_, false, {Entry::past, totals_.term});
        for (size_t i = 0; i < shares_.size(); i++) {
            const Share &share = *shares_[i];
            add(adder, share,
                share.lock.is_held ||
                    (shows_crash && share.heading.crashed_by_ns > ends.crashed_ns),
                entries_[i]);
            totals_.runs_with_shares.push_back(share.run);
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
    bool take(const os::File &file, Share &share) {
        int error = service::read_figures_file(file, share.bytes, memory_.allocator());
        if (error == 0)
            error = service::decode_heading(share.bytes, share.heading, memory_.allocator());
        if (error == -EBADMSG) {
            share.bytes = {};
            share.heading = {};
        } else if (error != 0 && error != -ENOENT) {
            throw system_failure(directory_name(), error);
        }
        return error != -ENOENT;
    }

    // Gives false if a keeper came between. What has been read is kept, so each try is shorter.
    bool gather() {
        if (totals_.term == 0)
            totals_.term = wanted_term_ != 0 ? wanted_term_ : list().term;
        const Entry past{Entry::past, totals_.term};
        const os::File past_file(service_.open(past));
        const service::Listing listing = list();
        os::FileStatus status;
        const bool exists = os::status_of(service_.descriptor(),
                                          service::EntryName(past).terminated(), status) == 0;
        has_past_ = past_file.error() != -ENOENT;
        if (exists != has_past_ ||
            (past_file.error() == 0 && !os::is_open_on(past_file.descriptor(), status)))
            return false;
        if (wanted_term_ == 0 && current_term(listing) != totals_.term) {
            totals_.term = current_term(listing);
            return false;
        }
        past_ = {};
        take(past_file, past_);
        shares_.clear();
        entries_.clear();
        bool is_whole = true;
        for (const Entry &entry : listing.of(Entry::share)) {
            if (entry.term != totals_.term || past_.heading.has_taken(entry.name))
                continue;
            const auto [place, is_new] = known_.try_emplace(std::string(view_of(entry.name)));
            Share &share = place->second;
            if (is_new) {
                share = {std::string(view_of(entry.run)),
                         entry.pid,
                         service_.lock_of(entry, listing),
                         {},
                         {}};
                is_whole = take(os::File(service_.open(entry)), share) && is_whole;
            }
            shares_.push_back(&share);
            entries_.push_back(entry);
        }
        return is_whole;
    }

    // A term whose first run has yet to publish does not hide the one before.
    static uint64_t current_term(const service::Listing &listing) {
        uint64_t term = 0;
        for (const Entry &entry : listing.entries) {
            if (entry.kind == Entry::share || entry.kind == Entry::past)
                term = std::max(term, entry.term);
        }
        return term != 0 ? term : listing.term;
    }

    void settle(Share &share, Heading &ends) {
        Heading &heading = share.heading;
        if (!share.lock.is_held && share.lock.exists && heading.due_ns != 0 &&
            share.lock.note.kind != service::Note::moved && goes_on(share))
            share.lock = {};
        service::settle(heading, share.lock);
        ends.live_runs += heading.live_runs;
        ends.ended_ns = std::max(ends.ended_ns, heading.ended_ns);
        ends.cleared_ns = std::max(ends.cleared_ns, heading.cleared_ns);
        ends.crashed_ns = std::max(ends.crashed_ns, heading.crashed_ns);
        ends.crashed_by_ns = std::max(ends.crashed_by_ns, heading.crashed_by_ns);
    }

    // Its successor publishes only after a timed call and a period, and must not be waited for in
    // vain if it is another program.
    bool goes_on(const Share &share) {
        const Heading &heading = share.heading;
        const bool has_executed = service::lives(share.pid, heading.process);
        const auto is_held = [](const Share *other) { return other->lock.is_held; };
        if (!has_executed && (share.lock.note.is_farewell() ||
                              std::any_of(shares_.begin(), shares_.end(), is_held) ||
                              !has_orphan(share.pid, heading)))
            return false;
        service::Process process;
        if (!has_executed || os::wall_ns() < heading.due_ns + service::handover_ns ||
            (service::read_process(share.pid, process) && process.command == heading.command))
            totals_.runs_handing_over.push_back(share.run);
        totals_.runs_replaced.push_back(share.run);
        return true;
    }

    void add(service::Adder &adder, const Share &share, bool is_present, const Entry &entry) {
        const int error = adder.add(share.bytes, share.heading, is_present);
        if (error == -EBADMSG)
            totals_.damaged.push_back(
                fmt::format("{}/{}", directory_name(), view_of(service::EntryName(entry).text())));
        else if (error != 0)
            throw system_failure(directory_name(), error);
    }

    const service::ServiceDirectory &service_;
    uint64_t wanted_term_;
    Arena memory_;
    Totals totals_;
    bool has_past_ = false;
    Share past_;
    std::map<std::string, Share> known_;
    std::vector<Share *> shares_;
    std::vector<Entry> entries_;
};

} // namespace

Allocator Arena::allocator() {
    return {[](size_t bytes, void *memory) {
                return static_cast<std::pmr::memory_resource *>(memory)->allocate(bytes + 1);
            },
            static_cast<std::pmr::memory_resource *>(&memory_)};
}

std::optional<Totals> read_totals(const service::ServiceDirectory &service, uint64_t term,
                                  const std::vector<Snapshot> &others) {
    return TotalsReader(service, term).read(others);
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
