#pragma once

#include "os/wait.hpp"
#include "stacks/stack.hpp"
#include "store/holding.hpp"

namespace latmet::store {

// A stretch of time. An end that is not known is 0 or `never`.
struct Stretch {
    uint64_t from_ns = 0;
    uint64_t to_ns = never;

    uint64_t ns() const { return saturating_subtract(to_ns, from_ns); }
    Stretch within(Stretch other) const {
        return {greater(from_ns, other.from_ns), lesser(to_ns, other.to_ns)};
    }
    bool is_most_of(Stretch whole) const { return within(whole).ns() > whole.ns() / 2; }
};

// One wait of a thread behind one holder, with the times of the first and the last observation that
// saw it. Its keys describe the last.
struct Wait : os::Wait {
    uint64_t from_ns = 0;
    uint64_t to_ns = 0;
    uint64_t resource = 0; // as in Awaited
    // Observations of something else set these bounds on the whole wait for the resource, and on
    // the part of it that was behind this holder.
    Stretch whole;
    Stretch behind_holder;

    stacks::Stack holders_stack; // if the holder is in no timed call
    const Row *holder_label_row = nullptr;
    // Of the calls that the holder was seen in, the one that overlapped this wait for longest.
    HoldersCall holders_main_call;
    uint64_t main_call_ns = 0;

    bool has_holder() const { return holder != 0 || holder_pid != 0; }
    bool was_seen_since(uint64_t start_ns) const { return to_ns > start_ns; }
    uint64_t ns_since(uint64_t start_ns) const {
        return saturating_subtract(to_ns, greater(from_ns, start_ns));
    }

    void set_holders_call(const HoldersCall &call) {
        holder_in = call.path();
        holder_label = call.label;
        holder_label_row = call.label_row;
    }

    void clear_holder() {
        holder = holder_pid = holders = 0;
        holder_name = {};
        holders_stack = {};
        set_holders_call({});
    }

    // Points all its text at copies. Returns false if there is no memory.
    bool keep(Allocator allocator);
};

} // namespace latmet::store
