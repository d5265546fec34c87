#pragma once

#include "monitor/observer.hpp"
#include "store/observations.hpp"

namespace latmet::monitor {

// Takes the stack of each observed thread whose calls ask for one, and of each holder that such a
// thread waits for. It waits only a short time for them.
void take_stacks(const store::Observations &table, Occasion occasion, const os::Observer &observer,
                 Allocator allocator);

} // namespace latmet::monitor
