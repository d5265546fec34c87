#pragma once

#include "os/memory.hpp"
#include "settings/values.hpp"

namespace latmet::store {

struct Row;
struct Counter;

constexpr size_t max_name_size = settings::OwnNames::longest;

// What gave rise to a name, a row or a counter. Each origin has a quota of its own, so that a
// runaway uses up only that.
enum class Origin : uint8_t { literal, run_time, recursion };

template <uint32_t Literal, uint32_t RunTime, uint32_t Recursion = 0>
class Quotas {
public:
    static constexpr uint32_t total = Literal + RunTime + Recursion;

    bool has_room(Origin origin) const {
        constexpr uint32_t most[] = {Literal, RunTime, Recursion};
        return used_[index(origin)].load_acquire() < most[index(origin)]; // pairs with spend
    }

    // With the registry's lock held, once the item can be found.
    void spend(Origin origin) {
        used_[index(origin)].store_release(used_[index(origin)].load_relaxed() + 1);
    }

private:
    static size_t index(Origin origin) { return static_cast<size_t>(origin); }

    os::Atomic<uint32_t> used_[3];
};

// Under the memory cap too, the last room is for literal names.
inline os::Need need_for(Origin origin) {
    return origin == Origin::literal ? os::Need::structure : os::Need::open_ended;
}

// A cleaned name, and what it has led to. Every place in the code with that name shares it.
struct Site {
    uint64_t index = 0; // 0 for the two that stand for every name past a bound
    os::Atomic<Row *> row;
    os::Atomic<Counter *> counter;
    Text name;
    os::Atomic<Origin> origin{Origin::run_time};
};

// Held to add a site, a row or a counter, and to apply settings to them.
inline constinit os::Lock registry_lock;

// Null for a null or empty name.
Site *site_named(const char *name, Origin origin);

// For a site with no index: counts the call against the bound that it met.
void note_bound_of(const Site &site);

// A `T` in lasting memory, followed by room for its name. Null if there is no memory.
template <class T>
T *make_named(size_t name_size, char *&name, Origin origin) {
    void *memory = os::lasting_memory.allocate(sizeof(T) + name_size, need_for(origin));
    if (memory == nullptr)
        return nullptr;
    name = static_cast<char *>(memory) + sizeof(T);
    return new (memory) T();
}

} // namespace latmet::store
