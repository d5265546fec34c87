// First use. Nothing runs when the library is loaded.
#pragma once

namespace latmet::runtime {

// Prepares for forks and for threads that end, and in a fork child drops the parent's statistics.
// It reads no setting.
void install_handlers();

// Installs the handlers, reads LATMET and begins the run. The caller must flush the log.
void start();

// Whether there is anything to see to at exit.
bool has_started();

} // namespace latmet::runtime
