// The settings file that the tool leaves beside a run's snapshot. One thread at a time.
#pragma once

#include "stats/basics.hpp"

namespace latmet::monitor {

// Makes the live layer match the file, if that has changed. A bad one is logged once, and ignored.
void apply_live_settings(int directory, Text stem);

// For a run's new set of files: writes down the live rules that it already has, as after a fork.
void save_live_settings(int directory, Text stem);

} // namespace latmet::monitor
