#pragma once

namespace latmet::monitor {

// Observes the threads that are in overdue calls, and posts a line for each stuck call. The caller
// flushes the log. One thread at a time.
void observe();

} // namespace latmet::monitor
