// The thread that turns copies into stacks. It may hang in the host's malloc or on a lost file
// system, so it shares no lock with the thread that makes the copies (see Round in stacks.hpp).
// The two share only these slots.
#pragma once

#include "os/lock.hpp"
#include "stacks/unwind.hpp"

namespace latmet::stacks {

struct Slot {
    // A slot is the unwinder's while it is `queued`, and otherwise the Round's.
    enum State : uint8_t { free, sampling, queued, unwound };
    os::Atomic<State> state;
    os::Atomic<uint64_t> order; // the lowest is unwound first
    bool is_stale;              // it waited too long to be unwound
    Stack stack;
    Capture capture;
};

constexpr size_t slot_count = 12;

// The first call maps the slots, and the result is empty if there is no memory. Only the thread
// that has a Round may call it.
Slice<Slot> slots();

// Signalled when a slot has been unwound or sampled.
inline constinit os::Event slot_progress;

void queue_for_unwinding(Slot &slot);
bool has_unwinder();
// Whether it is no use to wait for the unwinder.
bool is_unwinder_stuck();

// In a fork child.
void forget_unwinder();

} // namespace latmet::stacks
