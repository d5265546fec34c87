// LATMET_RECORD: a duration that was measured elsewhere.
#pragma once

#include "os/clock.hpp"
#include "timers/call.hpp"
#include "timers/jumps.hpp"

namespace latmet::timers {

// This reads the clock only if a periodic line or a summary might be due.
[[gnu::always_inline]] inline void book_duration(store::Site &site, uint64_t ns) {
    const store::Row *row = site.row.load_acquire(); // pairs with find_or_add_row
    if (row != nullptr && !row->enabled.load_relaxed())
        return;
    const Timing timing{ns, row != nullptr && row->due_ns.load_relaxed() != never ? os::now() : 0};
    if (!try_to_book(store::own_state->tree, site, timing, false)) [[unlikely]]
        book_any_duration(site, ns, false, callers_stack());
}

} // namespace latmet::timers
