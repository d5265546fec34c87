// The end of the process. Nothing is freed, so other threads can go on recording throughout.
#pragma once

namespace latmet::runtime {

// Arms the work at exit, which comes after the host's exit handlers and static destructors.
// This call is also what draws that work into a static link.
void watch_exit();

// Has the last lines written before whatever the host has constructed so far is destroyed, since
// the logger that it has just set may need those things.
void finish_logging_early();

} // namespace latmet::runtime
