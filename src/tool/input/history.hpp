// Windows of a service, from the points that its runs have kept. A window begins and ends at a
// point, so it is seldom just what was asked for: its `time_ms` and `window_ns` say what it is.
#pragma once

#include "tool/input/services.hpp"

namespace latmet::tool {

// In milliseconds since the Unix epoch.
struct Span {
    int64_t since_ms = INT64_MIN;
    int64_t until_ms = INT64_MAX;
    // Normally a window runs from the last history point up to `since_ms` to the last up to
    // `until_ms`, or to the next point if those two are the same. With `stays_inside` it
    // begins at the first point inside the span instead, if there is one. For example, with points
    // at 10, 20 and 30 s, the span from 15 to 30 s gives 10 to 30 s, or 20 to 30 s.
    bool stays_inside = false;
    // Each end of the window is the point nearest to it instead. If that is the same point, the
    // window is the interval that holds the middle of the span.
    bool takes_nearest = false;
};

// Returns one window for each epoch in the span, oldest first. Empty if the service did nothing
// then. With no history, a window reaches back to the beginning of the totals. A window lists
// those of `worst_calls` that ended in it, as well as its own slow calls. `caveats` gains a
// sentence if the history has dropped a part of the span.
std::vector<Snapshot> windows_of(const Service &service, const Span &span,
                                 const std::vector<SlowCall> &worst_calls = {},
                                 std::vector<std::string> *caveats = nullptr);

// The sum of those windows.
std::optional<Snapshot> window_of(const Service &service, const Span &span,
                                  const std::vector<SlowCall> &worst_calls = {},
                                  std::vector<std::string> *caveats = nullptr);

// The last totals of those epochs from `first_epoch` on that have ended, oldest first.
std::vector<Snapshot> totals_of_ended_epochs(const Service &service, uint64_t first_epoch);

// False with history=off, for one run, and for runs of latmet 0.1.0.
bool has_history(const Service &service);

// Visits each pair of neighbouring history points, oldest first, as totals that `subtract` takes.
// The last pair ends in the service's total. `earlier` is null where the totals begin from zero.
// Points outside the span are not read.
using OnPoint = std::function<void(const Snapshot *earlier, const Snapshot &later)>;
void for_each_history_point(const Service &service, const Span &span, const OnPoint &visit);

// The same as windows: each lasts `window_ns` and ends at `time_ms`.
void for_each_interval(const Service &service, const Span &span,
                       const std::function<void(const Snapshot &window)> &visit);

// Puts the histograms on the coarse scale of history, so that a point can be subtracted.
Snapshot coarsened(Snapshot snapshot);

} // namespace latmet::tool
