// Gathers the snapshots of many services or processes into Prometheus's metric families.
#pragma once

#include "format/metrics.hpp"
#include "tool/base/text.hpp"
#include "tool/model/snapshot.hpp"

#include <deque>
#include <map>

namespace latmet::tool {

using LabelSet = std::vector<std::pair<std::string, std::string>>;

// How many of a service's processes are in each state.
using Census = std::map<std::string, uint64_t>;

// Prometheus wants all the series of a family together, but snapshots arrive one at a time.
// Histograms are nearly all of a snapshot's size, so their family is written as each snapshot
// arrives. Only the small remainder is held for finish(), which writes the other families.
// format/metrics.hpp describes the Encoder.
template <class Encoder>
class Exposition {
public:
    Exposition(Encoder &encoder, bool has_every_series)
        : encoder_(encoder), has_every_series_(has_every_series) {
        encoder_.begin(format::durations);
    }

    void add_figures(const LabelSet &labels, Snapshot snapshot, uint64_t age_ns) {
        Held &held = held_.emplace_back(Held{keep(labels), std::move(snapshot), age_ns});
        {
            const SnapshotView view(held.snapshot);
            for (const stats::Timer &timer : view.get().timers)
                encoder_.histogram(held.labels, timer);
        }
        keep_only_counts(held.snapshot);
    }

    void add_census(const LabelSet &labels, Census census) {
        censuses_.emplace_back(keep(labels), std::move(census));
    }

    void finish() {
        std::deque<SnapshotView> views;
        std::vector<format::Subject> subjects;
        subjects.reserve(held_.size());
        for (const Held &held : held_)
            subjects.push_back(
                {held.labels, &views.emplace_back(held.snapshot).get(), has_every_series_});
        format::put_counts(encoder_, slice_of(subjects));
        put_health_gauges();
    }

private:
    struct Held {

        format::Labels labels;
        Snapshot snapshot;
        uint64_t age_ns;
    };

    // Copies the labels, and returns a view of the copy that lasts as long as this object.
    format::Labels keep(const LabelSet &labels) {
        std::vector<format::Label> &views = label_views_.emplace_back();
        for (const auto &[key, value] : label_sets_.emplace_back(labels))
            views.push_back({text_of(key), text_of(value)});
        return slice_of(views);
    }

    static void keep_only_counts(Snapshot &snapshot) {
        const auto release = [](auto &list) { std::decay_t<decltype(list)>().swap(list); };
        for (Timer &timer : snapshot.timers) {
            release(timer.histogram);
            release(timer.failed.histogram);
            release(timer.slowest);
        }
        release(snapshot.slow_calls);
        std::erase_if(snapshot.open, [](const OpenCall &call) { return !call.stuck; });
        snapshot.open.shrink_to_fit();
    }

    void put_health_gauges() {
        encoder_.begin({"stuck_calls", "gauge", "Open calls as old as their row's stuck setting."});
        for (const Held &held : held_) {
            std::map<std::string_view, uint64_t> stuck;
            for (const OpenCall &call : held.snapshot.open)
                stuck[call.path]++;
            for (const Timer &timer : held.snapshot.timers)
                encoder_.sample(held.labels, {"timer", text_of(timer.path)},
                                format::Whole{stuck[timer.path]});
        }
        encoder_.begin({"deadlocks", "gauge", "Cycles of threads that wait for each other."});
        for (const Held &held : held_)
            encoder_.sample(held.labels, {}, format::Whole{held.snapshot.deadlocks.size()});
        encoder_.begin({"snapshot_age_seconds", "gauge", "How old the published figures are."});
        for (const Held &held : held_)
            encoder_.sample(held.labels, {}, format::Seconds{held.age_ns});
        encoder_.begin({"processes", "gauge", "A service's processes in each state."});
        for (const auto &[labels, census] : censuses_) {
            for (const auto &[state, count] : census)
                encoder_.sample(labels, {"state", text_of(state)}, format::Whole{count});
        }
    }

    Encoder &encoder_;
    const bool has_every_series_;
    std::deque<LabelSet> label_sets_;
    std::deque<std::vector<format::Label>> label_views_;
    std::deque<Held> held_;
    std::vector<std::pair<format::Labels, Census>> censuses_;
};

} // namespace latmet::tool
