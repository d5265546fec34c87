#pragma once

#include "os/usage.hpp"
#include "store/label.hpp"

namespace latmet::store {

struct Row;

// A scope, span or latency timer that has begun, in the library's own memory, where any thread may
// look at it. The same one serves call after call.
struct OpenCall {
    // Odd while a call is open, and different for each call.
    os::Atomic<uint64_t> generation;
    os::Atomic<Row *> row; // null hides the call
    os::Atomic<uint64_t> start_ns;
    os::Atomic<uint32_t> thread;
    SharedLabel label;

    // The tick's own: which call it last reported as stuck, and at what age.
    uint64_t reported_generation = 0;
    uint64_t reported_age_ns = 0;

    bool is_open() const { return generation.get() % 2 != 0; }

    // Gives the call's generation.
    uint64_t open(Row &of_row, uint64_t now_ns, uint32_t on_thread) {
        const uint64_t next = generation.get() + 1;
        label.clear();
        // Release: whoever sees one of these also sees that the last call was closed.
        row.release(&of_row);
        start_ns.release(now_ns);
        thread.release(on_thread);
        generation.release(next); // pairs with the first load in sight
        return next;
    }

    // For the thread that opened it. Gives false if no call is open.
    bool close() {
        const uint64_t current = generation.get();
        if (current % 2 == 0) [[unlikely]]
            return false;
        generation.release(current + 1);
        return true;
    }
};

// An open call as another thread saw it.
struct Sighting {
    OpenCall *call = nullptr;
    uint64_t generation = 0;
    Row *row = nullptr;
    uint64_t start_ns = 0;
    uint32_t thread = 0;

    bool is_still_open() const { return call->generation.acquire() == generation; }
    uint64_t age_ns(uint64_t now_ns) const { return saturating_subtract(now_ns, start_ns); }
};

// Gives false if no call is open, or it ended during the look.
inline bool sight(OpenCall &call, Sighting &seen) {
    // Acquire, all of them: pairs with open.
    const uint64_t generation = call.generation.acquire();
    if (generation % 2 == 0)
        return false;
    seen = {&call, generation, call.row.acquire(), call.start_ns.acquire(), call.thread.acquire()};
    return seen.row != nullptr && seen.is_still_open();
}

} // namespace latmet::store
