// Keeps a service's times consistent when the wall clock is stepped.
//
// Every time in a heading is of the wall clock, and the heading also says how that clock was set:
// what it read when the machine booted. A step changes that reading by the size of the step, and
// nothing else changes it. So the times of one file can be moved to the clock of another from the
// same boot. A sum is on the clock of its newest part.
//
// A history point is named by its second. Those names must stay in order and keep their spacing,
// so they do not follow a step. Each point records how far its name is ahead of its clock.
#pragma once

#include "service/service_files.hpp"

namespace latmet::service {

struct ClockReading {
    WallClock clock;
    uint64_t now_ns = 0;
};

// It reads /proc the first time.
ClockReading read_wall_clock();

// Sets the clock and the time of a heading, for a snapshot that has just been taken.
void date_heading(Heading &heading, int64_t snapshot_ms);

// How far the wall clock was stepped forwards from `from` to `to`. Gives 0 if that is not known:
// after a reboot, or for a file of 0.2.0.
int64_t step_between(WallClock from, WallClock to);

// Moves the times to another clock.
void move_to_clock(Heading &heading, WallClock clock);
void move_to_clock(Figures &figures, WallClock clock);

// How far the names of these history points, in time order, are ahead of `clock`.
int64_t lead_of_names(const ServiceDirectory &service, Slice<const Entry> points, WallClock clock,
                      Allocator allocator);

} // namespace latmet::service
