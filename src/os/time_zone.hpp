// Loads libc's local time zone early, while the zone's file can still be reached.
#pragma once

namespace latmet::os {

// The first call runs tzset, unless that could deadlock. Later calls do nothing.
void load_time_zone();

// Runs tzset again if TZ has changed since it was loaded. It must not run otherwise, because after
// a chroot it would fall back to UTC. Only one thread at a time may call this.
void follow_change_of_time_zone();

} // namespace latmet::os
