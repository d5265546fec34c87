#pragma once

#include "format/output.hpp"

namespace latmet::runtime {

// latmet_configure. Gives 0, or a negative errno with the cause in `problem`.
int configure(Text rules, format::Output &problem);

// Passes the rules in force on to all that follows them, apart from the monitor's threads.
void apply_settings();

} // namespace latmet::runtime
