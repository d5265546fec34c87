// The end of the process. Nothing is freed, so other threads can go on recording throughout.
#pragma once

namespace latmet::runtime {

// Arms the work at exit, which comes after the host's exit handlers and static destructors.
// This call is also what draws that work into a static link.
void watch_exit();

// For a host that has just set a logger. Registers an exit handler that writes the last lines
// before the objects that the logger may use are destroyed.
void finish_logging_early();

} // namespace latmet::runtime
