// Keeps this run's files in step with the `publish` setting. One thread at a time.
#pragma once

namespace latmet::service {

enum class Caller { host, monitor };

// Applies the live settings, and replaces the run's snapshot and shard. A failure is logged once,
// until a publication succeeds. Returns false if it has put this off for a moment, to see whether
// the process keeps a new user.
bool publish_run(Caller caller);
// The same, as a last word before _exit or exec. Gives 0 or a negative errno.
int flush_run();
// Leaves the run's last figures to its service, and removes its own files.
void leave_at_exit();
// The same, where `publish` has been turned off.
void withdraw();
// From any thread, for an exit or a flush that cannot publish at all: notes in the run's lock that
// its last calls are missing. Returns false if no reader would count that note.
bool note_missing_calls(bool is_exit);

// After a fork, in the parent: see note_of_late_fork. Any thread may call the first.
bool is_tick_overdue();
void note_late_fork();

// Applies the service's rules before the first tick, which a short-lived worker never sees.
void adopt_service_rules();

bool is_publishing_wanted();

// In a fork child: the files are the parent's.
void forget_published_files();

} // namespace latmet::service
