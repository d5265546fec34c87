#include "tool/input/load.hpp"

#include "format/numbers.hpp"
#include "tool/base/error.hpp"
#include "tool/base/text.hpp"
#include "tool/input/incident_files.hpp"
#include "tool/input/reader.hpp"
#include "tool/input/target.hpp"
#include "tool/input/target_kind.hpp"
#include "tool/input/times.hpp"
#include "tool/model/arithmetic.hpp"

#include <algorithm>
#include <deque>
#include <set>
#include <unordered_map>
#include <utility>

namespace latmet::tool {
namespace {

// A point in a run's life, by both clocks.
struct Instant {
    int64_t time_ms = 0;
    uint64_t uptime_ns = 0;
};

Instant instant_of(const Snapshot &snapshot) {
    return {snapshot.time_ms, snapshot.uptime_ns};
}

struct RunState {
    size_t first_target = 0;
    int64_t began_ms = INT64_MAX;
    // A first pass finds these, since a duration in --since or --until counts back from the end.
    Instant final;
    int64_t recording_end_ms = INT64_MIN;

    std::optional<Snapshot> before; // the last one up to --since
    std::optional<Snapshot> first;  // inside the range; kept only while there is none before
    std::optional<Snapshot> last;   // inside the range
    uint64_t count_inside = 0;

    // Within a run it goes by uptime, which no step of the wall clock disturbs.
    uint64_t ns_before_end(Instant instant) const {
        const auto gap_ms =
            static_cast<uint64_t>(std::max(recording_end_ms, final.time_ms) - final.time_ms);
        return saturating_add(stats::multiply(gap_ms, millisecond).saturated(),
                              saturating_subtract(final.uptime_ns, instant.uptime_ns));
    }
};

class Bound {
public:
    explicit Bound(TimeOrDuration given) : time_ms_(given.time_ms), ns_before_end_(given.ns) {}

    bool is_relative() const { return !time_ms_; }

    // Less means that the instant is earlier than the bound.
    std::strong_ordering place_of(Instant instant, const RunState &run) const {
        return time_ms_ ? instant.time_ms <=> *time_ms_
                        : ns_before_end_ <=> run.ns_before_end(instant);
    }

    int64_t time_ms(int64_t end_ms) const {
        return time_ms_ ? *time_ms_ : end_ms - static_cast<int64_t>(ns_before_end_ / millisecond);
    }

    bool is_surely_after(const Bound &other) const {
        return is_relative() == other.is_relative() &&
               (time_ms_ > other.time_ms_ || ns_before_end_ < other.ns_before_end_);
    }

private:
    std::optional<int64_t> time_ms_;
    uint64_t ns_before_end_;
};

// Takes the snapshot unless a later one is already there, and leaves its memory for reuse.
void keep_later(std::optional<Snapshot> &kept, Snapshot &snapshot) {
    if (!kept)
        kept = std::move(snapshot);
    else if (snapshot.uptime_ns >= kept->uptime_ns)
        std::swap(*kept, snapshot);
}

class Loader {
public:
    Loader(const Range &range, const OnStep &on_step) : on_step_(on_step), range_(range) {
        if (!range.since.empty())
            since_.emplace(parse_time_or_duration(range.since, "--since"));
        if (!range.until.empty())
            until_.emplace(parse_time_or_duration(range.until, "--until"));
        if (since_ && until_ && since_->is_surely_after(*until_))
            throw Error("--since {} is later than --until {}", range.since, range.until);
    }

    std::vector<Snapshot> load(const std::vector<std::string> &names) {
        const bool needs_ends =
            (since_ && since_->is_relative()) || (until_ && until_->is_relative());
        for (const std::string &name : names)
            targets_.emplace_back(name, needs_ends, since_ || until_);
        for (const Target &target : targets_) {
            for (const Service &service : target.services()) {
                for (Target &other : targets_) {
                    if (other.drop_runs_of(service))
                        warn_of_repeat(target, other);
                }
            }
        }
        for (size_t i = 0; needs_ends && i < targets_.size(); i++)
            find_ends(i);
        for (size_t i = 0; i < targets_.size(); i++)
            read(targets_[i], [&](Snapshot &snapshot) { take(snapshot, i, needs_ends); });
        return windows();
    }

private:
    // An empty file beside other targets is no error: it may be a recording that was just rotated.
    void read(Target &target, const std::function<void(Snapshot &)> &visit) {
        try {
            target.read(progress_, visit);
        } catch (const EmptyInput &) {
            if (empty_.insert(&target); empty_.size() == targets_.size())
                throw;
            warn(target.name() + " is empty, and is left out");
        }
    }

    RunState &run_of(const Snapshot &snapshot, size_t target) {
        // Snapshots that name no run can be told apart only by where they are.
        const std::string key =
            snapshot.source.key() + (snapshot.source.run.empty() ? std::to_string(target) : "");
        const auto [place, is_new] = index_.try_emplace(key, runs_.size());
        if (is_new)
            runs_.emplace_back().first_target = target;
        return runs_[place->second];
    }

    void warn_of_repeat(const Target &first, const Target &second) {
        if (!std::exchange(warned_of_repeat_, true))
            warn(fmt::format("{} and {} hold the same run, which counts once", first.name(),
                             second.name()));
    }

    // Durations count back from the target's newest figures, as in a recording.
    static int64_t end_of(const Target &target) {
        int64_t end_ms = 0;
        for (const Service &service : target.services())
            end_ms = std::max(end_ms, service.total.time_ms);
        return end_ms;
    }

    std::vector<Snapshot> windows_of_service(const Service &service, const Span &span) {
        const Snapshot &total = service.total;
        const std::string name = total.source.title();
        earliest_ms_ = std::min(earliest_ms_, total.run_began_ms);
        latest_ms_ = std::max(latest_ms_, total.time_ms);
        const auto warn_of = [&](const std::vector<std::string> &caveats) {
            for (const std::string &caveat : caveats)
                warn(fmt::format("{}: {}", name, caveat));
        };
        warn_of(service.caveats);
        if (on_step_)
            for_each_history_point(service, span, on_step_);
        if (!since_ && !until_)
            return {total};
        if (total.uptime_ns > 20 * second && !has_history(service))
            warn(fmt::format("{} keeps no history, so its window is all of its uptime", name));
        std::vector<std::string> caveats;
        std::vector<Snapshot> windows =
            windows_of(service, span, read_worst_calls(service), &caveats);
        warn_of(caveats);
        return windows;
    }

    // A recording may hold a service too, and then the one that goes on for longer counts.
    void add_services(std::vector<Snapshot> &result) {
        std::unordered_map<std::string, size_t> places;
        for (size_t i = 0; i < result.size(); i++)
            places.emplace(result[i].source.key(), i);
        for (const Target &target : targets_) {
            for (const Service &service : target.services()) {
                for (Snapshot &window :
                     windows_of_service(service, span_of(range_, end_of(target), service))) {
                    const auto [place, is_new] =
                        places.try_emplace(window.source.key(), result.size());
                    if (is_new) {
                        result.push_back(std::move(window));
                        continue;
                    }
                    warn(fmt::format("{} is among the targets twice, and counts once",
                                     service.name));
                    if (window.window_ns > result[place->second].window_ns)
                        result[place->second] = std::move(window);
                }
            }
        }
    }

    void find_ends(size_t target) {
        std::set<RunState *> seen;
        read(targets_[target], [&](const Snapshot &snapshot) {
            RunState &run = run_of(snapshot, target);
            if (snapshot.uptime_ns >= run.final.uptime_ns)
                run.final = instant_of(snapshot);
            seen.insert(&run);
        });
        int64_t end_ms = INT64_MIN;
        for (const RunState *run : seen)
            end_ms = std::max(end_ms, run->final.time_ms);
        for (RunState *run : seen)
            run->recording_end_ms = std::max(run->recording_end_ms, end_ms);
    }

    void take(Snapshot &snapshot, size_t target, bool ends_known) {
        RunState &run = run_of(snapshot, target);
        const Instant instant = instant_of(snapshot);
        // What was appended between the two readings is past the end.
        if (ends_known && instant.uptime_ns > run.final.uptime_ns)
            return;
        if (target != run.first_target)
            warn_of_repeat(targets_[run.first_target], targets_[target]);
        earliest_ms_ = std::min(earliest_ms_, instant.time_ms);
        latest_ms_ = std::max(latest_ms_, instant.time_ms);
        run.began_ms = std::min(run.began_ms, snapshot.run_began_ms);
        if (until_ && std::is_gt(until_->place_of(instant, run)))
            return;
        if (since_ && std::is_lteq(since_->place_of(instant, run)))
            return keep_later(run.before, snapshot);

        const std::optional<Snapshot> &earlier = run.last ? run.last : run.before;
        if (on_step_ && (!earlier || earlier->uptime_ns <= instant.uptime_ns))
            on_step_(earlier ? &*earlier : nullptr, snapshot);
        if (since_ && !run.before && (!run.first || instant.uptime_ns < run.first->uptime_ns))
            run.first = snapshot;
        run.count_inside++;
        keep_later(run.last, snapshot);
    }

    std::optional<Snapshot> window_of(RunState &run) {
        if (!run.last)
            return {};
        run.last->run_began_ms = run.began_ms;
        if (run.before)
            return subtract(*run.last, *run.before);
        if (!since_ || std::is_gteq(since_->place_of({run.began_ms, 0}, run)))
            return std::move(run.last);
        // The run is older than the window, and the recording is not.
        if (run.count_inside > 1 && run.first)
            return subtract(*run.last, *run.first);
        lone_target_ = targets_[run.first_target].name();
        return {};
    }

    std::vector<Snapshot> windows() {
        std::vector<Snapshot> result;
        for (RunState &run : runs_) {
            if (std::optional<Snapshot> window = window_of(run))
                result.push_back(std::move(*window));
        }
        add_services(result);
        const std::string lone = fmt::format(
            "{}: a window takes two snapshots of a run, and there is one", lone_target_);
        if (result.empty() && !lone_target_.empty())
            throw Error("{}; latmet record makes a recording", lone);
        if (result.empty())
            throw Error("no snapshot is inside the window; they run from {} to {}",
                        written(format::UtcTime{earliest_ms_}),
                        written(format::UtcTime{latest_ms_}));
        if (!lone_target_.empty())
            warn(lone + "; that run is left out");
        return result;
    }

    const OnStep &on_step_;
    const Range &range_;
    std::optional<Bound> since_;
    std::optional<Bound> until_;
    Progress progress_;
    std::deque<Target> targets_;
    std::set<const Target *> empty_;
    std::deque<RunState> runs_;
    std::unordered_map<std::string, size_t> index_;
    int64_t earliest_ms_ = INT64_MAX;
    int64_t latest_ms_ = INT64_MIN;
    bool warned_of_repeat_ = false;
    std::string lone_target_;
};

} // namespace

std::vector<Snapshot> load(const std::vector<std::string> &targets, const Range &range,
                           const OnStep &on_step) {
    return Loader(range, on_step).load(targets);
}

Span span_of(const Range &range, int64_t end_ms, const Service &service) {
    Span span{INT64_MIN, INT64_MAX, range.stays_inside};
    if (!range.until.empty())
        span.until_ms = Bound(parse_time_or_duration(range.until, "--until")).time_ms(end_ms);
    if (!range.since.empty())
        span.since_ms = Bound(parse_time_or_duration(range.since, "--since")).time_ms(end_ms);
    else if (span.until_ms > service.total.run_began_ms)
        span.since_ms = service.total.run_began_ms;
    span.takes_nearest = !range.since.empty() && !range.until.empty() && !range.stays_inside;
    return span;
}

std::string describe_window(const Snapshot &window) {
    return fmt::format("the {} up to {}",
                       written(format::Readable{static_cast<double>(window.window_ns)}),
                       written(format::UtcTime{window.time_ms}));
}

std::vector<Snapshot> load_apart(const std::vector<std::string> &targets, const Range &range,
                                 std::vector<Snapshot> sources) {
    std::vector<std::string> published;
    std::copy_if(targets.begin(), targets.end(), std::back_inserter(published),
                 [](const std::string &target) { return !is_file_target(target); });
    if (published.empty())
        return sources;
    for_each_service(published, [&](Service &service) {
        const auto is_it = [&](const Snapshot &source) {
            return source.source.key() == service.total.source.key();
        };
        std::erase_if(service.runs, [](const Run &run) { return !exists(run); });
        const auto place = std::find_if(sources.begin(), sources.end(), is_it);
        if (!service.keeps_totals || service.runs.empty() || place == sources.end())
            return;
        if (range.is_set()) {
            if (service.runs.size() > 1)
                warn(fmt::format("the history of {} is of all its runs together; latmet record "
                                 "--by-source keeps them apart",
                                 service.name));
            return;
        }
        auto next = sources.erase(place);
        for (Run &run : service.runs)
            next = sources.insert(next, std::move(run.snapshot)) + 1;
    });
    return sources;
}

} // namespace latmet::tool
