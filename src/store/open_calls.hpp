// Looks at every open call in the process, without stopping anyone.
#pragma once

#include "store/row.hpp"
#include "store/span_slots.hpp"

namespace latmet::store {

inline bool is_stuck(const Sighting &seen, uint64_t now_ns) {
    const uint64_t stuck_ns = seen.row->stuck_ns.get();
    return stuck_ns != never && seen.age_ns(now_ns) >= stuck_ns;
}

// Calls `visit(sighting, nest)`. A thread's scopes come outermost first, and all have that thread
// as their `nest`. Other calls have null.
template <class Visit>
void for_each_open_call(Visit visit) {
    Sighting seen;
    for (Thread *thread = first_thread(); thread != nullptr; thread = thread->next) {
        // Acquire, both: pairs with inner_frame and add_lane.
        for (Frame *frame = thread->outside.inner.acquire();
             frame != nullptr && sight(frame->call, seen); frame = frame->inner.acquire())
            visit(seen, thread);
        for (Lane *lane = thread->first_lane.acquire(); lane != nullptr;
             lane = lane->next_in_thread) {
            if (sight(lane->call, seen))
                visit(seen, nullptr);
        }
    }
    for (uint32_t number = 1, count = span_slot_count(); number <= count; number++) {
        if (sight(span_slot(number).call, seen))
            visit(seen, nullptr);
    }
}

} // namespace latmet::store
