// Keeps this run's files in step with the `publish` setting. One thread at a time.
#pragma once

namespace latmet::monitor {

// Applies the live settings and replaces the snapshot. A failure is posted once, until it mends.
void publish_run();

bool is_publishing_wanted();

// Removes the files, if there are any.
void withdraw();

// In a fork child: the files are the parent's.
void forget_published_files();

} // namespace latmet::monitor
