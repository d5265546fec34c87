#pragma once

#include "tool/model/snapshot.hpp"

namespace latmet::tool {

// Adds up the timers whose paths end in the same name. The listed calls keep their paths.
void roll_up_by_name(Snapshot &snapshot);

} // namespace latmet::tool
