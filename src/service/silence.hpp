// What a run can still say when it cannot publish, and may have no lock to hold a note.
#pragma once

#include "service/destination.hpp"

namespace latmet::service {

// For the thread that publishes: where the run means to publish, if anywhere. If it has never
// published, its first publication may be held up before it has made the directory.
void remember_destination(const Destination &destination, bool has_published);
void forget_destination();

// From any thread: leaves a gap in that service. Returns 0 or a negative errno.
int leave_gap_for_this_run();

// See thread_note.hpp. An `error` of 0 takes the note back.
void set_thread_note(uint8_t error, const Destination &destination);
// For the monitor's thread that has just published. `shown` is that thread's own, and starts at 0.
void show_thread_note(uint32_t &shown, const char *usual_name);

} // namespace latmet::service
