// Loads libc's local time zone early, while the zone's file can still be reached.
#pragma once

#include "stats/basics.hpp"

namespace latmet::os {

// Whether calling tzset is free of the risk that libc's lock on the zone is held for good.
bool is_tzset_safe();

// Only one thread at a time may call these two. The first calls tzset, once. The second calls it
// again only if TZ has changed since, because after a chroot it would fall back to UTC.
void load_time_zone();
void follow_change_of_time_zone();

} // namespace latmet::os
