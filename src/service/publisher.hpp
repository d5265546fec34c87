// Keeps this run's files in step with the `publish` setting. One thread at a time.
#pragma once

#include <stdint.h>

namespace latmet::service {

// Applies the live settings, and replaces the run's snapshot and shard. A failure is logged once,
// until a publication succeeds.
void publish_run();
// The same, as a last word before _exit or exec. Gives 0 or a negative errno.
int flush_run();
// Leaves the run's last figures to its service, and removes its own files.
void leave_at_exit();
// The same, where `publish` has been turned off.
void withdraw();
// For an exit that cannot take a snapshot: tells readers that the run's last calls are missing.
void leave_without_figures();

// Applies the service's rules before the first tick, which a short-lived worker never sees.
void adopt_service_rules();

bool is_publishing_wanted();

// For the monitor's thread that has just published: see service/thread_note.hpp. `shown` is that
// thread's own, and starts at 0.
void show_thread_note(uint32_t &shown, const char *usual_name);

// In a fork child: the files are the parent's.
void forget_published_files();

} // namespace latmet::service
