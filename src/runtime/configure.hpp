#pragma once

#include "format/output.hpp"

namespace latmet::runtime {

// latmet_configure. Gives 0, or a negative errno with the cause in `problem`.
int configure(Text rules, format::Output &problem);

// Applies the rules in force to every part of the library except the monitor's threads.
void apply_settings();

// Logs the first pattern that is probably a slip. Its rule still applies, since a name may be any
// text.
void question_patterns(Text rules);

} // namespace latmet::runtime
