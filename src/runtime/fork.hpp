#pragma once

namespace latmet::runtime {

// Registers the fork handlers.
void watch_forks();

} // namespace latmet::runtime
