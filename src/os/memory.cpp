#include "os/memory.hpp"

#include "os/health.hpp"

#include <sys/mman.h>

namespace latmet::os {

struct alignas(cache_line) Chunk {
    Chunk *next;
    size_t size;
    size_t used;

    size_t room() const { return size - used; }
    void *take(size_t bytes) {
        used += bytes;
        return reinterpret_cast<char *>(this) + used - bytes;
    }
};

namespace {

// An arena grows by a quarter at a time, within these sizes, so that little of it is unused.
constexpr size_t least_chunk_size = size_t{16} * 1024;
constexpr size_t chunk_size = size_t{256} * 1024;
// A larger allocation gets its own mapping, so that little of a chunk is ever left unused.
constexpr size_t largest_small_allocation = chunk_size / 32;
constexpr size_t page_size = 4096;
constexpr size_t largest_allocation = SIZE_MAX / 4;

constinit Atomic<uint64_t> cap{uint64_t{64} << 20};

constinit thread_local bool reuses_chunks;
constinit thread_local Chunk *spare_chunks;

size_t round_up(size_t bytes, size_t unit) {
    return (bytes + unit - 1) / unit * unit;
}

void *map(size_t bytes) {
    return mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void *map_or_note_failure(size_t bytes) {
    const KeepErrno errno_kept;
    void *memory = map(bytes);
    if (memory != MAP_FAILED)
        return memory;
    mapping_error.store_relaxed(errno);
    health.failures.add_fetch(1);
    return nullptr;
}

Chunk *map_chunk(size_t room, Chunk *next) {
    const size_t size = round_up(sizeof(Chunk) + room, page_size);
    void *memory = map_or_note_failure(size);
    return memory != nullptr ? new (memory) Chunk{next, size, sizeof(Chunk)} : nullptr;
}

Chunk *reuse_or_map_chunk(size_t room, Chunk *next) {
    Chunk *spare = spare_chunks;
    if (spare == nullptr || spare->size < sizeof(Chunk) + room)
        return map_chunk(room, next);
    spare_chunks = spare->next;
    return new (spare) Chunk{next, spare->size, sizeof(Chunk)};
}

bool fits(size_t bytes, Need need) {
    constexpr uint64_t percent[] = {76, 82, 96, 99, 100};
    return memory_in_use() + bytes <= cap.load_relaxed() / 100 * percent[static_cast<int>(need)];
}

} // namespace

void *Arena::allocate(size_t bytes, Need need) {
    // All arenas share one lock, since they share the cap.
    static constinit Lock lock;
    bytes = round_up(bytes, cache_line);
    if (!fits(bytes, need))
        return nullptr;
    const LockGuard guard(lock);
    if (!fits(bytes, need))
        return nullptr;
    const bool small = bytes <= largest_small_allocation;
    Chunk *chunk = current_.load_relaxed();
    if (!small || chunk == nullptr || chunk->room() < bytes) {
        const size_t size = lesser(greater(used() / 4, least_chunk_size), chunk_size);
        chunk = map_chunk(small ? size - sizeof(Chunk) : bytes, chunks_.load_relaxed());
        if (chunk == nullptr)
            return nullptr;
        // Release: the partner is a fork, which copies memory at any instant. The child must not
        // find a pointer to a chunk whose header is not yet written.
        chunks_.store_release(chunk);
        if (small)
            current_.store_release(chunk);
    }
    used_.add_as_writer(bytes);
    return chunk->take(bytes);
}

Chunk *Arena::detach() {
    current_.store_relaxed(nullptr);
    used_.store_relaxed(0);
    return chunks_.exchange(nullptr);
}

void set_memory_cap(uint64_t bytes) {
    cap.store_relaxed(bytes);
}

uint64_t memory_in_use() {
    return uint64_t{lasting_memory.used()} + run_memory.used() + reserve_memory.used();
}

void *map_for_good(size_t bytes) {
    return map_or_note_failure(bytes);
}

int system_refusal() {
    return fits(largest_small_allocation, Need::speed) ? mapping_error.load_relaxed() : 0;
}

int try_to_map(size_t bytes) {
    const KeepErrno errno_kept;
    void *memory = map(bytes);
    if (memory == MAP_FAILED)
        return errno;
    munmap(memory, bytes);
    return 0;
}

void *Scratch::allocate(size_t bytes) {
    if (bytes > largest_allocation)
        return nullptr;
    bytes = round_up(bytes, alignof(max_align_t));
    if (chunks_ == nullptr || chunks_->room() < bytes) {
        Chunk *chunk = reuse_or_map_chunk(greater(bytes, next_chunk_size_), chunks_);
        if (chunk == nullptr)
            return nullptr;
        chunks_ = chunk;
        next_chunk_size_ = lesser(2 * greater(next_chunk_size_, page_size), 16 * chunk_size);
    }
    return chunks_->take(bytes);
}

Allocator Scratch::allocator() {
    return {[](size_t bytes, void *self) { return static_cast<Scratch *>(self)->allocate(bytes); },
            this};
}

Chunk *Scratch::keep() {
    Chunk *kept = chunks_;
    chunks_ = nullptr;
    return kept;
}

void Scratch::free(Chunk *chunks) {
    const KeepErrno errno_kept;
    while (chunks != nullptr) {
        Chunk *next = chunks->next;
        if (reuses_chunks) {
            chunks->next = spare_chunks;
            spare_chunks = chunks;
        } else if (munmap(chunks, chunks->size) != 0) {
            health.failures.add_fetch(1);
        }
        chunks = next;
    }
}

void Scratch::reuse_until_exit() {
    reuses_chunks = true;
}

} // namespace latmet::os
