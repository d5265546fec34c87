// Applies the setting `stack`: loads libdw, and starts the thread that unwinds.
#pragma once

namespace latmet::runtime {

// Call it after any change of settings. It may wait for the host's malloc or dlopen, so hold no
// lock, and keep it off the thread that finds stuck calls. The caller flushes the log.
void follow_stack_setting(bool monitor_runs);

} // namespace latmet::runtime
