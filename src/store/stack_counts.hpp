// Counts the stacks that one thread was seen with, so that a slow call can name the commonest.
//
// Calls nest, and each wants only the stacks from its own time. So a count is filed under the start
// of the innermost call that was open, and belongs to every call that began no later than that.
#pragma once

#include "stacks/stack.hpp"

namespace latmet::store {

class StackCounts {
public:
    struct Entry {
        uint64_t call_start_ns = 0;
        uint64_t count = 0;
        stacks::Stack stack; // empty for observations that got no stack
    };

    struct Commonest {
        stacks::Stack stack;
        uint64_t seen = 0;         // in this many observations
        uint64_t observations = 0; // out of these
    };

    // Past this many entries, the rarest stack is forgotten. Its observations still count.
    static constexpr size_t max_entries = 32;

    // Starts with no entries, and room for `count` calls of `add`. Returns false with no memory.
    bool reserve(size_t count, Allocator allocator);
    void add(const Entry &entry);

    Slice<const Entry> entries() const { return entries_; }
    // Of two that were seen equally often, it gives the one that was added later.
    Commonest commonest_since(uint64_t start_ns) const;

private:
    void forget_rarest();

    Slice<Entry> entries_;
};

} // namespace latmet::store
