#pragma once

#include "stacks/walk.hpp"

namespace latmet::stacks {

// Names a frame, and remembers the answer. The name is 0 for latmet's own inner functions, which a
// stack leaves out. Returns false if there is no room for another name.
bool name_frame(const CodePoint &point, Frame &frame);

// In a fork child.
void forget_named_frames();

} // namespace latmet::stacks
