// Memory straight from the kernel. latmet never calls malloc: the host may be timing it, and its
// heap stays as it would be without us. All of it comes zeroed, and null means that there is none.
#pragma once

#include "os/lock.hpp"

namespace latmet::os {

struct Chunk;

// What an allocation is for. As the `memory` cap nears, they are refused in this order.
enum class Need {
    speed,      // a thread's own nodes and cells: without them it shares the row's
    detail,     // shared histograms, labels and tracked spans
    open_ended, // rows and names that come of run-time names or recursion
    structure,  // other rows and names, threads and open scopes
    exactness   // room for a count to carry into
};

// Recording state, which counts against the cap and is never freed piece by piece. No two
// allocations share a cache line.
class Arena {
public:
    void *allocate(size_t bytes, Need need);

    template <class T>
    T *make(Need need) {
        void *memory = allocate(sizeof(T), need);
        return memory != nullptr ? new (memory) T() : nullptr;
    }

    size_t used() const { return used_.load_relaxed(); }
    // Empties it, while no one else allocates. Give the result to Scratch::free.
    Chunk *detach();

private:
    Atomic<Chunk *> current_; // for small allocations
    Atomic<Chunk *> chunks_;
    Atomic<size_t> used_;
};

// What a fork child keeps, and what it drops.
inline constinit Arena lasting_memory;
inline constinit Arena run_memory;
// Lasting, and seldom touched. Apart from the rest, it takes up no pages until it is.
inline constinit Arena reserve_memory;

void set_memory_cap(uint64_t bytes);
uint64_t memory_in_use();

// Working memory outside the cap, freed when this is destroyed.
class Scratch : Guard {
public:
    constexpr Scratch() = default;
    ~Scratch() { free(chunks_); }

    Allocator allocator();

    // Hands the memory over to the caller, who gives it to `free` later.
    Chunk *keep();
    static void free(Chunk *chunks);

private:
    void *allocate(size_t bytes);

    Chunk *chunks_ = nullptr;
};

} // namespace latmet::os
