// From targets to one snapshot for each run or service: its last, or the window that --since and
// --until choose.
#pragma once

#include "tool/input/history.hpp"

#include <functional>

namespace latmet::tool {

// Each end is as the user typed it: an ISO 8601 time, a duration before the recording's end, or
// empty.
struct Range {
    std::string since;
    std::string until;
    // If an end falls between two points of a service's history, leave out that interval.
    bool stays_inside = false;

    bool is_set() const { return !since.empty() || !until.empty(); }
};

// The part of a service's history that the range asks for. Durations count back from `end_ms`.
// Without --since, the span begins with the current epoch, as the plain totals do.
Span span_of(const Range &range, int64_t end_ms, const Service &service);

// "the 60.0 s up to 2027-01-05T10:02:00.000Z"
std::string describe_window(const Snapshot &window);

// `load` calls this for each snapshot inside the range, with the one before it in its run.
// `earlier` is null for the first of a run.
using OnStep = std::function<void(const Snapshot *earlier, const Snapshot &later)>;

// In the order that the runs first appear, and never empty. A run that several targets hold counts
// once. Memory follows the number of runs, not the length of the recordings.
std::vector<Snapshot> load(const std::vector<std::string> &targets, const Range &range,
                           const OnStep &on_step = {});

// For --by-source and --across: replaces each service in `sources` by its live runs. History does
// not tell runs apart, so for a window the services stay whole.
std::vector<Snapshot> load_apart(const std::vector<std::string> &targets, const Range &range,
                                 std::vector<Snapshot> sources);

} // namespace latmet::tool
