#pragma once

#include "stats/basics.hpp"

#include <memory_resource>

namespace latmet::tool {

// Memory for the code that the command shares with the library, freed all at once. Running out of
// it throws std::bad_alloc, so the allocator never gives null.
class Arena {
public:
    Allocator allocator() {
        return {[](size_t bytes, void *arena) {
                    return static_cast<Arena *>(arena)->memory_.allocate(bytes + 1);
                },
                this};
    }

private:
    std::pmr::monotonic_buffer_resource memory_;
};

} // namespace latmet::tool
