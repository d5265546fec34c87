#include "tool/input/history.hpp"

#include "format/numbers.hpp"
#include "service/clock.hpp"
#include "service/history.hpp"
#include "settings/values.hpp"
#include "stats/arithmetic.hpp"
#include "tool/base/error.hpp"
#include "tool/base/text.hpp"
#include "tool/input/incident_files.hpp"
#include "tool/input/search.hpp"
#include "tool/input/totals.hpp"
#include "tool/model/arithmetic.hpp"
#include "tool/model/rules.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

namespace latmet::tool {
namespace {

using service::Entry;
using stats::ended_ms;

// Beyond the widest spacing, the points before a time have been dropped and not just thinned.
constexpr int64_t widest_gap_ms = int64_t{10} * 60 * 1000;

constexpr uint64_t most_epochs = 100;

std::unordered_map<std::string_view, const Timer *> timers_by_path(const Snapshot &snapshot) {
    std::unordered_map<std::string_view, const Timer *> timers;
    for (const Timer &timer : snapshot.timers)
        timers.emplace(timer.path, &timer);
    return timers;
}

// A history point keeps no labels and few slow calls. This copies them back from the total, since a
// window would otherwise take them for new.
void fill_in(Snapshot &point, const Snapshot &total) {
    const auto timers = timers_by_path(total);
    for (Timer &timer : point.timers) {
        std::multiset<uint64_t> durations;
        for (const LabelledCall &call : timer.slowest)
            durations.insert(call.ns);
        timer.slowest.clear();
        const auto found = timers.find(timer.path);
        if (found == timers.end())
            continue;
        for (const LabelledCall &call : found->second->slowest) {
            if (!durations.extract(call.ns).empty())
                timer.slowest.push_back(call);
        }
    }
    std::multiset<std::tuple<int64_t, uint64_t, uint64_t, uint64_t>> kept;
    for (const SlowCall &call : point.slow_calls)
        kept.emplace(call.began_ms, call.ns, call.thread, call.id);
    std::vector<SlowCall> calls;
    for (const SlowCall &call : total.slow_calls) {
        if (!point.slow_calls.empty() && ended_ms(call) <= ended_ms(point.slow_calls.front()) &&
            kept.extract({call.began_ms, call.ns, call.thread, call.id}).empty())
            calls.push_back(call);
    }
    point.slow_calls.insert(point.slow_calls.begin(), calls.begin(), calls.end());
    point.source = total.source;
    point.is_from_history = true;
    point.settings = total.settings;
}

// A point knows a labelled call only by its duration. If a window has just some of the total's
// calls of one duration, and their labels differ, nothing tells which of those labels are the
// window's.
void mark_unknown_labels(Snapshot &window, const Snapshot &total) {
    const auto timers = timers_by_path(total);
    for (Timer &timer : window.timers) {
        const auto found = timers.find(timer.path);
        if (found == timers.end())
            continue;
        const std::vector<LabelledCall> &all = found->second->slowest;
        for (LabelledCall &call : timer.slowest) {
            const auto is_as_long = [&](const LabelledCall &other) { return other.ns == call.ns; };
            const auto is_rival = [&](const LabelledCall &other) {
                return is_as_long(other) && other.label != call.label;
            };
            if (std::ranges::any_of(all, is_rival) &&
                std::ranges::count_if(timer.slowest, is_as_long) <
                    std::ranges::count_if(all, is_as_long))
                call.label = "(unknown)";
        }
    }
}

// The totals of one epoch over time, by index: 0 is its beginning, then come its history points,
// and `end()` is its latest total.
class Epoch {
public:
    Epoch(const service::ServiceDirectory &files, const service::Listing &listing, uint64_t number,
          const Snapshot &total, service::WallClock clock)
        : files_(files), total_(total), clock_(clock) {
        for (const Entry &point : listing.of(Entry::history_point)) {
            if (point.epoch == number)
                points_.push_back(point);
        }
        Arena memory;
        name_lead_ms_ =
            service::lead_of_names(files, slice_of(points_), clock, memory.allocator()) /
            int64_t{millisecond};
    }

    // Gives false if the span has no part of the epoch. `earlier` is left empty for its beginning.
    bool choose(const Span &span, std::optional<Snapshot> &earlier, size_t &first, size_t &last) {
        if (span.since_ms >= total_.time_ms || span.until_ms <= total_.run_began_ms)
            return false;
        if (span.takes_nearest)
            return choose_nearest(span, earlier, first, last);
        first = span.since_ms <= total_.run_began_ms ? 0 : start_for(span);
        for (; first > 0 && !(earlier = read(first, span.since_ms)); first--) {
        }
        last = span.until_ms >= total_.time_ms ? end() : last_up_to(span.until_ms);
        if (last <= first && span.stays_inside)
            return false;
        last = std::max(last, first + 1);
        return true;
    }

    size_t end() const { return points_.size() + 1; }

    // Nothing for a point that is damaged, has just been thinned out, or is as new as the total.
    std::optional<Snapshot> read(size_t point, int64_t quiet_until_ms = INT64_MIN) const {
        if (point == end())
            return coarsened(total_);
        Arena memory;
        service::Figures figures;
        const Text name = points_[point - 1].name;
        const int error = read_figures(files_, name.data, figures, memory);
        if (error != 0 && error != -ENOENT)
            warn(worded_gap(total_, view_of(name), error));
        service::move_to_clock(figures, clock_);
        if (error != 0 || figures.snapshot.time_ms >= total_.time_ms)
            return {};
        Snapshot totals = snapshot_of(figures);
        // If no run was live, nothing happened between the last publication and the making of the
        // point.
        if (figures.heading.live_runs == 0)
            totals.time_ms = std::max(totals.time_ms, std::min(quiet_until_ms, made_ms(point)));
        // The epoch's beginning may have moved back since, for a run that published late.
        totals.run_began_ms = total_.run_began_ms;
        totals.uptime_ns = totals.window_ns = saturating_subtract(
            total_.uptime_ns, static_cast<uint64_t>(total_.time_ms - totals.time_ms) * millisecond);
        fill_in(totals, total_);
        return totals;
    }

    int64_t made_ms(size_t point) const {
        return static_cast<int64_t>(points_[point - 1].second) * 1000 - name_lead_ms_;
    }

private:
    int64_t figures_ms(size_t point) const {
        Arena memory;
        service::Heading heading;
        if (files_.read_heading(points_[point - 1], heading, memory.allocator()) != 0)
            return INT64_MAX;
        service::move_to_clock(heading, clock_);
        return static_cast<int64_t>(heading.time_ns / millisecond);
    }

    size_t last_up_to(int64_t time_ms) const {
        size_t point = 0;
        while (point < points_.size() && made_ms(point + 1) <= time_ms)
            point++;
        return point < points_.size() && figures_ms(point + 1) <= time_ms ? point + 1 : point;
    }

    int64_t time_of(size_t point) const {
        return point == 0 ? total_.run_began_ms : point == end() ? total_.time_ms : made_ms(point);
    }

    size_t nearest_to(int64_t time_ms) const {
        const size_t before = last_up_to(time_ms);
        return time_of(before + 1) - time_ms < time_ms - time_of(before) ? before + 1 : before;
    }

    bool choose_nearest(const Span &span, std::optional<Snapshot> &earlier, size_t &first,
                        size_t &last) const {
        const int64_t since_ms = std::max(span.since_ms, total_.run_began_ms);
        const int64_t until_ms = std::min(span.until_ms, total_.time_ms);
        first = since_ms == total_.run_began_ms ? 0 : nearest_to(since_ms);
        last = until_ms == total_.time_ms ? end() : nearest_to(until_ms);
        if (last <= first) {
            first = last_up_to(since_ms + (until_ms - since_ms) / 2);
            last = first + 1;
        }
        for (; first > 0 && !(earlier = read(first, since_ms)); first--) {
        }
        return true;
    }

    size_t start_for(const Span &span) const {
        const size_t point = last_up_to(span.since_ms);
        if (point == points_.size())
            return point;
        const int64_t early_ms =
            span.since_ms - (point == 0 ? total_.run_began_ms : made_ms(point));
        const bool is_nearer = made_ms(point + 1) - span.since_ms < early_ms;
        const bool goes_on = (span.stays_inside && early_ms > 0) ||
                             (point == 0 && early_ms > widest_gap_ms && is_nearer);
        return goes_on && figures_ms(point + 1) < total_.time_ms ? point + 1 : point;
    }

    const service::ServiceDirectory &files_;
    const Snapshot &total_;
    service::WallClock clock_; // of `total_`
    std::vector<Entry> points_;
    int64_t name_lead_ms_ = 0;
};

struct EndedEpoch {
    uint64_t number = 0;
    Snapshot total;
    service::WallClock clock;
};

// Its times are on the `present` clock, unless the machine has rebooted since.
std::optional<EndedEpoch> read_ended_epoch(const service::ServiceDirectory &files,
                                           const service::Listing &listing, uint64_t number,
                                           service::WallClock present) {
    std::optional<EndedEpoch> epoch;
    std::optional<Totals> totals = read_totals(files, number);
    if (totals && totals->missing_files.empty() && totals->heading.time_ns != 0)
        epoch = {number, std::move(totals->snapshot), totals->heading.clock()};
    // Where the checkpoint was damaged, the last point has more.
    if (const Entry *last = listing.newest(Entry::history_point, number)) {
        Arena memory;
        service::Figures figures;
        if (read_figures(files, last->name.data, figures, memory) == 0 &&
            (!epoch || figures.snapshot.sources > epoch->total.sources))
            epoch = {number, snapshot_of(figures), figures.heading.clock()};
    }
    if (!epoch)
        return {};
    if (const int64_t step_ns = service::step_between(epoch->clock, present)) {
        epoch->total.time_ms += step_ns / int64_t{millisecond};
        epoch->total.run_began_ms += step_ns / int64_t{millisecond};
        epoch->clock = present;
    }
    return epoch;
}

// Whether the epochs before `oldest` may have gone for lack of room, and not for their age.
bool has_no_room_before(uint64_t oldest, const Service &service,
                        const service::ServiceDirectory &files, const service::Listing &listing) {
    uint64_t bytes = 0;
    uint64_t largest = 0;
    for (const Entry &checkpoint : listing.of(Entry::checkpoint)) {
        const uint64_t size = service::space_taken(files, checkpoint.name.data);
        bytes += checkpoint.epoch < service.epoch ? size : 0;
        largest = std::max(largest, size);
    }
    const uint64_t history_bytes = value_in(service.total.settings, settings::Key::history)
                                       .value_or(settings::ProcessValues().history_bytes);
    return oldest > 1 && history_bytes != 0 &&
           (service.epoch - oldest >= service::earlier_epochs_kept ||
            bytes + largest > service::bytes_for_earlier_epochs(history_bytes));
}

// Calls visit(epoch, total) for those that may reach into the span, oldest first. Returns a
// sentence if others that may reach into it have been dropped.
std::string for_each_epoch(const Service &service, const Span &span,
                           const std::function<void(Epoch, const Snapshot &)> &visit) {
    const ServiceAddress &address = service.address;
    const os::File directory(open_run_directory(address.directory));
    const service::ServiceDirectory files(directory.descriptor(), text_of(address.encoded_name),
                                          address.uid);
    Arena memory;
    service::Listing listing;
    int error = directory.error() != 0 ? directory.error() : files.error();
    if (service.keeps_totals && error == 0)
        error = files.list(listing, memory.allocator());
    if (service.keeps_totals && error != 0)
        warn(fmt::format("cannot read the history of {}: {}", service.total.source.title(),
                         view_of(os::describe_error(error))));
    std::set<uint64_t, std::greater<>> numbers;
    for (const Entry &entry : listing.entries) {
        if (entry.epoch < service.epoch)
            numbers.insert(entry.epoch);
    }
    std::vector<EndedEpoch> earlier;
    int64_t began_ms = service.total.run_began_ms;
    for (auto number = numbers.begin(); number != numbers.end() && began_ms > span.since_ms;
         ++number) {
        if (std::optional<EndedEpoch> epoch =
                read_ended_epoch(files, listing, *number, service.clock)) {
            began_ms = epoch->total.run_began_ms;
            earlier.push_back(std::move(*epoch));
        }
    }
    for (auto each = earlier.rbegin(); each != earlier.rend(); ++each)
        visit(Epoch(files, listing, each->number, each->total, each->clock), each->total);
    visit(Epoch(files, listing, service.epoch, service.total, service.clock), service.total);
    const uint64_t oldest = earlier.empty() ? service.epoch : earlier.back().number;
    if (began_ms <= span.since_ms || !has_no_room_before(oldest, service, files, listing))
        return {};
    return fmt::format("it has restarted so often that its history has no calls from before {}",
                       written(format::UtcTime{began_ms}));
}

} // namespace

std::vector<Snapshot> windows_of(const Service &service, const Span &span,
                                 const std::vector<SlowCall> &worst_calls,
                                 std::vector<std::string> *caveats) {
    std::vector<Snapshot> windows;
    const std::string dropped =
        for_each_epoch(service, span, [&](Epoch epoch, const Snapshot &total) {
            std::optional<Snapshot> earlier;
            size_t first = 0;
            size_t last = 0;
            if (!epoch.choose(span, earlier, first, last))
                return;
            if (!earlier && last == epoch.end())
                return windows.push_back(total);
            std::optional<Snapshot> later;
            while (!(later = epoch.read(last)))
                last++;
            windows.push_back(earlier ? subtract(*later, *earlier) : std::move(*later));
            mark_unknown_labels(windows.back(), total);
        });
    if (caveats != nullptr && !dropped.empty())
        caveats->push_back(dropped);
    if (!worst_calls.empty()) {
        for (Snapshot &window : windows)
            add_slow_calls(window, worst_calls);
    }
    return windows;
}

std::optional<Snapshot> window_of(const Service &service, const Span &span,
                                  const std::vector<SlowCall> &worst_calls,
                                  std::vector<std::string> *caveats) {
    std::vector<Snapshot> windows = windows_of(service, span, worst_calls, caveats);
    if (windows.empty())
        return {};
    return windows.size() == 1 ? std::move(windows.front()) : add(windows);
}

std::vector<Snapshot> totals_of_ended_epochs(const Service &service, uint64_t first_epoch) {
    const os::File directory(open_run_directory(service.address.directory));
    const service::ServiceDirectory files(
        directory.descriptor(), text_of(service.address.encoded_name), service.address.uid);
    std::vector<Snapshot> snapshots;
    for (uint64_t epoch = std::max(first_epoch, saturating_subtract(service.epoch, most_epochs));
         files.error() == 0 && epoch < service.epoch; epoch++) {
        if (std::optional<Totals> totals = read_totals(files, epoch);
            totals && totals->missing_files.empty())
            snapshots.push_back(std::move(totals->snapshot));
    }
    return snapshots;
}

bool has_history(const Service &service) {
    bool has_point = false;
    for_each_epoch(service, {INT64_MAX},
                   [&](const Epoch &epoch, const Snapshot &) { has_point = epoch.end() > 1; });
    return has_point;
}

void for_each_history_point(const Service &service, const Span &span, const OnPoint &visit) {
    for_each_epoch(service, span, [&](Epoch epoch, const Snapshot &) {
        std::optional<Snapshot> earlier;
        size_t first = 0;
        size_t last = 0;
        if (!epoch.choose(span, earlier, first, last))
            return;
        for (size_t point = first + 1; point <= last; point++) {
            std::optional<Snapshot> later = epoch.read(point, INT64_MIN);
            // A quiet spell is an interval of its own, so that no calls are spread over it.
            for (int part = 0; part < 2 && later; part++) {
                if (!earlier || later->time_ms > earlier->time_ms + int64_t{part} * 1000) {
                    visit(earlier ? &*earlier : nullptr, *later);
                    earlier = std::move(later);
                }
                const bool may_be_quiet = point != epoch.end() && earlier &&
                                          epoch.made_ms(point) > earlier->time_ms + 10000;
                later = part == 0 && may_be_quiet ? epoch.read(point, INT64_MAX) : std::nullopt;
            }
        }
    });
}

void for_each_interval(const Service &service, const Span &span,
                       const std::function<void(const Snapshot &window)> &visit) {
    for_each_history_point(service, span, [&](const Snapshot *earlier, const Snapshot &later) {
        visit(earlier != nullptr ? subtract(later, *earlier) : later);
    });
}

Snapshot coarsened(Snapshot snapshot) {
    snapshot.is_from_history = true;
    for (Timer &timer : snapshot.timers) {
        for (std::vector<stats::Bucket> *histogram : {&timer.histogram, &timer.failed.histogram})
            histogram->resize(stats::coarsen({histogram->data(), histogram->size()}));
        timer.percentile_error = std::max(timer.percentile_error, stats::coarse_percentile_error);
    }
    return snapshot;
}

} // namespace latmet::tool
