// Works out which thread a wait is for, from the lock's own state and from declared holds. Both the
// monitor and the waiter for a named lock use it. It makes no system call.
#pragma once

#include "store/call_slot.hpp"
#include "store/lock_wait.hpp"

namespace latmet::store {

struct Holding {
    uint32_t thread = 0; // 0 if it is not known
    uint32_t count = 0;  // of the holders, if there are several and all are known
    // The waiter is a reader that must be queued behind some writer, but no named wait is that
    // writer's. `thread` is then one of the readers that the writer waits for.
    bool lacks_writer = false;
    bool is_past_bound = false; // `thread` is 0 because some thread has too many holds to list
};

Holding find_holding(const Awaited &awaited, uint32_t waiter);

// Whether the thread has declared a hold on the resource.
bool has_declared_hold(uint32_t thread, uint64_t resource);

// The resource that the nearest of the thread's scopes has declared a wait for, or 0.
uint64_t declared_wait_of(Thread &thread);

// A holder's innermost call, as seen at one instant. Its `call.row` is null if there is none.
struct HoldersCall {
    CallView call = {};
    uint64_t busy_since_ns = 0; // when the holder's oldest open call began
    Text label = {};            // the call's own, or else that of the nearest scope round it
    const Row *label_row = nullptr;

    Text path() const;
    // The call has ended by this time, which is `never` if that is not known.
    uint64_t ended_by_ns() const;
};

// The result points into `label`.
HoldersCall read_holders_call(Thread &holder, Label &label);

} // namespace latmet::store
