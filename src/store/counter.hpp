// Counters of events. Each thread adds to a tally of its own, and a reader sums the tallies.
#pragma once

#include "stats/snapshot.hpp"
#include "store/site.hpp"
#include "store/thread.hpp"

namespace latmet::store {

// One thread's part of a counter.
struct Tally {
    os::Atomic<uint64_t> value;
    Tally *next = nullptr;
};

struct Counter {
    uint32_t index = 0;
    os::Atomic<bool> enabled{true};
    Text path;

    // A fork child resets the members below.
    alignas(os::cache_line) os::Atomic<bool> used;
    os::Atomic<Tally *> tallies;
    os::Atomic<uint64_t> shared_value; // for threads that could not get a tally
};

// The slow path, which makes the counter and the thread's tally if they are missing.
[[gnu::cold]] void add_to_any_counter(Site *site, uint64_t amount);

[[gnu::always_inline]] inline void add_to_counter(Site *site, uint64_t amount) {
    const Thread &thread = *own_state;
    // The acquire load pairs with the store in counter_of.
    const Counter *counter = site != nullptr ? site->counter.load_acquire() : nullptr;
    if (counter == nullptr) [[unlikely]]
        return add_to_any_counter(site, amount);
    if (!counter->enabled.load_relaxed())
        return;
    Tally *tally = thread.tallies.find(counter->index);
    if (tally == nullptr) [[unlikely]]
        return add_to_any_counter(site, amount);
    tally->value.add_as_writer(amount);
}

// Reads the counters that this run has used. Returns false if there is no memory.
bool read_counters(Slice<const stats::Counter> &values, Allocator allocator);

// The caller holds registry_lock.
void apply_settings_to_counters();

// Sets every counter to zero in a fork child.
void restart_counters();

} // namespace latmet::store
