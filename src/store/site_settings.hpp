// Changes that reach every row at once. The caller must hold no lock.
#pragma once

namespace latmet::store {

// Brings every row and counter up to date with the rules in force.
void apply_site_settings();

// Sets `starts_are_watched` if timing has not begun, and clears it otherwise. Then it updates each
// row's `starts_plainly` to match.
void watch_starts_until_timing_begins();

} // namespace latmet::store
