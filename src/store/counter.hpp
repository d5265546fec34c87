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

    // What a fork child starts again.
    alignas(os::cache_line) os::Atomic<bool> used;
    os::Atomic<Tally *> tallies;
    os::Atomic<uint64_t> shared_value; // for threads that could not get a tally
};

[[gnu::cold]] void add_to_any_counter(Site *site, uint64_t amount);

[[gnu::always_inline]] inline void add_to_counter(Site *site, uint64_t amount) {
    const Thread &thread = *own_state;
    // Acquire: pairs with counter_of.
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

// Those used in this run. Gives false if there is no memory.
bool read_counters(Slice<const stats::Counter> &values, Allocator allocator);

// With the registry's lock held.
void apply_settings_to_counters();

// In a fork child.
void restart_counters();

} // namespace latmet::store
