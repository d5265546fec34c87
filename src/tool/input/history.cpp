#include "tool/input/history.hpp"

#include "service/sums.hpp"
#include "tool/base/error.hpp"
#include "tool/base/text.hpp"
#include "tool/input/search.hpp"
#include "tool/input/totals.hpp"
#include "tool/model/arithmetic.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

namespace latmet::tool {
namespace {

using service::Entry;

// Beyond the widest spacing, the moments before a time have been dropped and not just thinned.
constexpr int64_t widest_gap_ms = int64_t{10} * 60 * 1000;

constexpr uint64_t most_terms = 100;

int64_t ended_ms(const SlowCall &call) {
    return call.began_ms + static_cast<int64_t>(call.ns / millisecond);
}

// A moment has no labels and few slow calls. What it lacks would look new beside the total.
void fill_in(Snapshot &moment, const Snapshot &total) {
    std::unordered_map<std::string_view, const Timer *> timers;
    for (const Timer &timer : total.timers)
        timers.emplace(timer.path, &timer);
    for (Timer &timer : moment.timers) {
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
    for (const SlowCall &call : moment.slow_calls)
        kept.emplace(call.began_ms, call.ns, call.thread, call.id);
    std::vector<SlowCall> calls;
    for (const SlowCall &call : total.slow_calls) {
        if (!moment.slow_calls.empty() && ended_ms(call) <= ended_ms(moment.slow_calls.front()) &&
            kept.extract({call.began_ms, call.ns, call.thread, call.id}).empty())
            calls.push_back(call);
    }
    moment.slow_calls.insert(moment.slow_calls.begin(), calls.begin(), calls.end());
    moment.source = total.source;
    moment.is_from_history = true;
    moment.settings = total.settings;
}

// The points of one term: 0 is its beginning, then come its moments, and the last is its total.
class Term {
public:
    Term(const service::ServiceDirectory &files, const service::Listing &listing, uint64_t number,
         const Snapshot &total)
        : files_(files), total_(total) {
        for (const Entry &moment : listing.of(Entry::moment)) {
            if (moment.term == number)
                moments_.push_back(moment);
        }
    }

    // Gives false if the span has no part of the term. `earlier` is left empty for its beginning.
    bool choose(const Span &span, std::optional<Snapshot> &earlier, size_t &first, size_t &last) {
        if (span.since_ms >= total_.time_ms || span.until_ms <= total_.run_began_ms)
            return false;
        first = span.since_ms <= total_.run_began_ms ? 0 : start_for(span);
        for (; first > 0 && !(earlier = read(first, span.since_ms)); first--) {
        }
        last = span.until_ms >= total_.time_ms ? end() : last_up_to(span.until_ms);
        if (last <= first && span.stays_inside)
            return false;
        last = std::max(last, first + 1);
        return true;
    }

    size_t end() const { return moments_.size() + 1; }

    // Nothing for a moment that is damaged, has just been thinned out, or is as new as the total.
    std::optional<Snapshot> read(size_t point, int64_t quiet_until_ms = INT64_MIN) const {
        if (point == end())
            return coarsened(total_);
        Arena memory;
        Text bytes;
        service::Figures figures;
        int error = files_.read(moments_[point - 1], bytes, memory.allocator());
        if (error == 0)
            error = service::decode(bytes, figures, memory.allocator(), memory.allocator());
        if (error != 0 && error != -ENOENT)
            warn(fmt::format("the history of {} has a gap: {}: {}", total_.source.title(),
                             view_of(moments_[point - 1].name),
                             error == -EBADMSG ? "it is damaged"
                                               : view_of(os::describe_error(error))));
        if (error != 0 || figures.snapshot.time_ms >= total_.time_ms)
            return {};
        Snapshot moment = snapshot_of(figures);
        // With no run to publish, nothing happened between its figures and its making.
        if (figures.heading.live_runs == 0)
            moment.time_ms = std::max(moment.time_ms, std::min(quiet_until_ms, made_ms(point)));
        // The term's beginning may have moved back since, for a run that published late.
        moment.run_began_ms = total_.run_began_ms;
        moment.uptime_ns = moment.window_ns = saturating_subtract(
            total_.uptime_ns, static_cast<uint64_t>(total_.time_ms - moment.time_ms) * millisecond);
        fill_in(moment, total_);
        return moment;
    }

    int64_t made_ms(size_t point) const {
        return static_cast<int64_t>(moments_[point - 1].second) * 1000;
    }

private:
    int64_t figures_ms(size_t point) const {
        Arena memory;
        service::Heading heading;
        return files_.read_heading(moments_[point - 1], heading, memory.allocator()) == 0
                   ? static_cast<int64_t>(heading.time_ns / millisecond)
                   : INT64_MAX;
    }

    size_t last_up_to(int64_t time_ms) const {
        size_t point = 0;
        while (point < moments_.size() && made_ms(point + 1) <= time_ms)
            point++;
        return point < moments_.size() && figures_ms(point + 1) <= time_ms ? point + 1 : point;
    }

    size_t start_for(const Span &span) const {
        const size_t point = last_up_to(span.since_ms);
        if (point == moments_.size())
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
    std::vector<Entry> moments_;
};

// Calls visit(term, total) for those that may reach into the span, oldest first.
template <class Visit>
void for_each_term(const Service &service, const Span &span, Visit visit) {
    const ServiceAddress &address = service.address;
    const os::File directory(open_run_directory(address.directory));
    const service::ServiceDirectory files(directory.descriptor(), text_of(address.encoded_name),
                                          address.uid);
    Arena memory;
    service::Listing listing;
    if (service.keeps_totals && files.error() == 0)
        files.list(listing, memory.allocator());
    std::set<uint64_t, std::greater<>> numbers;
    for (const Entry &entry : listing.entries) {
        if (entry.term < service.term)
            numbers.insert(entry.term);
    }
    std::vector<std::pair<uint64_t, Snapshot>> earlier;
    int64_t began_ms = service.total.run_began_ms;
    for (auto number = numbers.begin(); number != numbers.end() && began_ms > span.since_ms;
         ++number) {
        std::optional<Totals> totals = read_totals(files, *number);
        std::optional<Snapshot> total;
        if (totals && totals->damaged.empty() && totals->heading.time_ns != 0)
            total = std::move(totals->snapshot);
        // Where the past was damaged, the last moment has more.
        if (const Entry *last = listing.newest(Entry::moment, *number)) {
            Text bytes;
            service::Figures figures;
            if (files.read(*last, bytes, memory.allocator()) == 0 &&
                service::decode(bytes, figures, memory.allocator(), memory.allocator()) == 0 &&
                (!total || figures.snapshot.sources > total->sources))
                total = snapshot_of(figures);
        }
        if (total) {
            began_ms = total->run_began_ms;
            earlier.emplace_back(*number, std::move(*total));
        }
    }
    for (auto each = earlier.rbegin(); each != earlier.rend(); ++each)
        visit(Term(files, listing, each->first, each->second), each->second);
    visit(Term(files, listing, service.term, service.total), service.total);
}

} // namespace

std::vector<Snapshot> windows_of(const Service &service, const Span &span) {
    std::vector<Snapshot> windows;
    for_each_term(service, span, [&](Term term, const Snapshot &total) {
        std::optional<Snapshot> earlier;
        size_t first = 0;
        size_t last = 0;
        if (!term.choose(span, earlier, first, last))
            return;
        if (!earlier && last == term.end())
            return windows.push_back(total);
        std::optional<Snapshot> later;
        while (!(later = term.read(last)))
            last++;
        windows.push_back(earlier ? subtract(*later, *earlier) : std::move(*later));
    });
    return windows;
}

std::optional<Snapshot> window_of(const Service &service, const Span &span) {
    std::vector<Snapshot> windows = windows_of(service, span);
    if (windows.empty())
        return {};
    return windows.size() == 1 ? std::move(windows.front()) : add(windows);
}

std::vector<Snapshot> totals_of_ended_terms(const Service &service, uint64_t first_term) {
    const os::File directory(open_run_directory(service.address.directory));
    const service::ServiceDirectory files(
        directory.descriptor(), text_of(service.address.encoded_name), service.address.uid);
    std::vector<Snapshot> snapshots;
    for (uint64_t term = std::max(first_term, saturating_subtract(service.term, most_terms));
         files.error() == 0 && term < service.term; term++) {
        if (std::optional<Totals> totals = read_totals(files, term);
            totals && totals->damaged.empty())
            snapshots.push_back(std::move(totals->snapshot));
    }
    return snapshots;
}

bool has_history(const Service &service) {
    bool has_moment = false;
    for_each_term(service, {INT64_MAX},
                  [&](const Term &term, const Snapshot &) { has_moment = term.end() > 1; });
    return has_moment;
}

void for_each_moment(const Service &service, const Span &span, const OnMoment &visit) {
    for_each_term(service, span, [&](Term term, const Snapshot &) {
        std::optional<Snapshot> earlier;
        size_t first = 0;
        size_t last = 0;
        if (!term.choose(span, earlier, first, last))
            return;
        for (size_t point = first + 1; point <= last; point++) {
            std::optional<Snapshot> later = term.read(point, INT64_MIN);
            // A quiet spell is an interval of its own, so that no calls are spread over it.
            for (int part = 0; part < 2 && later; part++) {
                if (!earlier || later->time_ms > earlier->time_ms + int64_t{part} * 1000) {
                    visit(earlier ? &*earlier : nullptr, *later);
                    earlier = std::move(later);
                }
                const bool may_be_quiet = point != term.end() && earlier &&
                                          term.made_ms(point) > earlier->time_ms + 10000;
                later = part == 0 && may_be_quiet ? term.read(point, INT64_MAX) : std::nullopt;
            }
        }
    });
}

void for_each_interval(const Service &service, const Span &span,
                       const std::function<void(const Snapshot &window)> &visit) {
    for_each_moment(service, span, [&](const Snapshot *earlier, const Snapshot &later) {
        visit(earlier != nullptr ? subtract(later, *earlier) : later);
    });
}

Snapshot coarsened(Snapshot snapshot) {
    snapshot.is_from_history = true;
    for (Timer &timer : snapshot.timers) {
        for (std::vector<stats::Bucket> *histogram : {&timer.histogram, &timer.failed.histogram})
            histogram->resize(service::coarsen({histogram->data(), histogram->size()}));
        timer.percentile_error = std::max(timer.percentile_error, stats::coarse_percentile_error);
    }
    return snapshot;
}

} // namespace latmet::tool
