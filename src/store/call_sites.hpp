// Remembers how each watched classic timer last ended.
//
// START_TIMER knows only its function. The name and the limit arrive with END_TIMER3, which is too
// late for the monitor to observe the call. So an open timer is expected to end as the last one
// from the same call site did. A call site is the address of a START_TIMER in the host's code.
//
// An ordinary end records nothing. The first use of each END macro does, and so does any end that
// takes the slow path, such as a slow one or the first after a change of settings.
#pragma once

#include "store/row.hpp"

namespace latmet::store {

struct LastEnd {
    const Row *row = nullptr; // null if no timer from that site has ended
    uint64_t limit_in_code_ns = 0;
};

// `function` is the row of the function that contains the call site.
LastEnd last_end_of(const Row &function, uintptr_t call_site);
void remember_end(Row &function, uintptr_t call_site, LastEnd end);

} // namespace latmet::store
