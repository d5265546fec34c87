// Memory from mmap. latmet never calls malloc, since the host may be timing its allocator, and its
// heap should be as it would be without latmet. Null means that there is no memory.
#pragma once

#include "os/lock.hpp"

namespace latmet::os {

struct Chunk;

// What an allocation is for. As use nears the `memory` cap, needs are refused in this order.
enum class Need {
    speed,      // a thread's own nodes and cells, without which it uses the row's shared ones
    detail,     // shared histograms, labels and tracked spans
    open_ended, // rows and sites for run-time names and recursion
    structure,  // other rows and sites, threads and open scopes
    exactness   // the high words of histogram buckets that would otherwise wrap
};

// A bump allocator for recording state. Its memory counts against the cap, and is only ever freed
// as a whole. It comes zeroed, and no two allocations share a cache line.
class Arena {
public:
    void *allocate(size_t bytes, Need need);

    template <class T>
    T *make(Need need) {
        void *memory = allocate(sizeof(T), need);
        return memory != nullptr ? new (memory) T() : nullptr;
    }

    size_t used() const { return used_.load_relaxed(); }
    // Empties the arena, and returns its memory for Scratch::free. No other thread may be
    // allocating.
    Chunk *detach();

private:
    Atomic<Chunk *> current_; // for small allocations
    Atomic<Chunk *> chunks_;
    Atomic<size_t> used_;
};

// A fork child keeps lasting_memory, and drops run_memory.
inline constinit Arena lasting_memory;
inline constinit Arena run_memory;
// Like lasting_memory, for what is seldom touched. Kept apart, its pages need not be resident.
inline constinit Arena reserve_memory;

void set_memory_cap(uint64_t bytes);
uint64_t memory_in_use();

// Zeroed memory for a table that grows with use. It is outside the cap, and is never freed, so a
// reader or a fork child may go on using a table that has been replaced.
void *map_for_good(size_t bytes);

// The error with which the kernel last refused memory, or 0 if the cap is what is short.
int system_refusal();
// Returns the error with which the kernel would refuse this much memory now, or 0.
int try_to_map(size_t bytes);

// A bump allocator for working memory, outside the cap. Its destructor frees everything.
class Scratch : Guard {
public:
    constexpr Scratch() = default;
    // Under mlockall, even the unused part of a chunk is resident.
    constexpr explicit Scratch(size_t first_chunk_size) : next_chunk_size_(first_chunk_size) {}
    ~Scratch() { free(chunks_); }

    Allocator allocator();

    // Hands the memory over to the caller, who gives it to `free` later.
    Chunk *keep();
    static void free(Chunk *chunks);

    // From now on, memory that the calling thread frees stays mapped for its next allocations. That
    // saves an exiting process many page faults.
    static void reuse_until_exit();

private:
    void *allocate(size_t bytes);

    Chunk *chunks_ = nullptr;
    size_t next_chunk_size_ = size_t{64} * 1024;
};

} // namespace latmet::os
