// Changes that reach every row at once. Hold no lock.
#pragma once

namespace latmet::store {

// Brings every row and counter up to date with the rules in force.
void apply_site_settings();

// Sets or clears `starts_are_watched`, and has the rows follow it.
void watch_starts_until_timing_begins();

} // namespace latmet::store
