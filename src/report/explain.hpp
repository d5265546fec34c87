// Turns what the monitor has observed into the keys of an open or a slow call. A key is left out if
// there is no memory for its text, which comes from `allocator`.
#pragma once

#include "store/call_slot.hpp"
#include "store/observations.hpp"
#include "store/slow_calls.hpp"

namespace latmet::report {

// Describes an open call, for a stuck line or a snapshot. `label` must last as long as the result.
stats::OpenCall describe_open_call(const store::CallView &call, Text label, uint64_t now_ns,
                                   Allocator allocator);

// Gives a slow call its wait, and the stacks if its row asks for them. This changes `wait`.
void add_wait_to_slow_call(store::Wait &wait, const store::StackCounts::Commonest &commonest,
                           store::KeptSlowCall &facts, Allocator allocator);

// Returns the stack as the list that a snapshot has.
Slice<const Text> list_frames(const stacks::Stack &stack, Allocator allocator);

// `call` is a stats::OpenCall or SlowCall.
void copy_wait(const stats::Wait &wait, auto &call) {
    stats::for_each_key([](auto, const auto &from, auto &to) { to = from; }, wait, call);
}

} // namespace latmet::report
