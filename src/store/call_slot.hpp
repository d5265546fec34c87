#pragma once

#include "os/usage.hpp"
#include "store/label.hpp"

namespace latmet::store {

struct Row;
struct Thread;

// A call that has begun, in the library's own memory, where any thread may look at it. The same one
// serves call after call.
struct CallSlot {
    // Set in the generation of a call that took a baseline for `cause`, so the rest clear nothing.
    static constexpr uint64_t has_baseline = uint64_t{1} << 63;

    os::Atomic<Row *> row;           // null hides the call
    os::Atomic<uint64_t> generation; // 0 while no call is open, and different for each call
    os::Atomic<uint64_t> start_ns;
    // The code's limit less one, so that none, which the code gives as 0, is the longest.
    os::Atomic<uint64_t> below_limit_ns{never};
    SharedLabel label;

    // The tick's own: which call it last reported as stuck, and at what age.
    uint64_t reported_generation = 0;
    uint64_t reported_age_ns = 0;

    bool is_open() const { return generation.load_relaxed() != 0; }
    // For the thread that opened it.
    uint64_t limit_in_code_ns() const { return below_limit_ns.load_as_writer() + 1; }

    // Set the row and the limit first, with `release`.
    void open(uint64_t new_generation, uint64_t now_ns) {
        // Release: whoever sees this also sees that the last call was closed.
        start_ns.store_release(now_ns);
        generation.store_release(new_generation); // pairs with the first load in read_slot
    }

    os::Usage if_taken(const os::Usage &baseline) const {
        return (generation.load_as_writer() & has_baseline) != 0 ? baseline : os::Usage();
    }

    void close() { generation.store_release(0); }
};

// An open call as another thread saw it.
struct CallView {
    CallSlot *call = nullptr;
    uint64_t generation = 0;
    Row *row = nullptr;
    uint64_t start_ns = 0;
    uint32_t thread = 0;
    uint64_t limit_ns = 0; // past which it is slow
    bool is_span = false;
    Thread *owner = nullptr; // null for a span

    bool is_still_open() const { return call->generation.load_acquire() == generation; }
    uint64_t age_ns(uint64_t now_ns) const { return saturating_subtract(now_ns, start_ns); }
};

} // namespace latmet::store
