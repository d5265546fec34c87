// Sites, which are the names that the host's code uses, and the quotas on how many there may be.
#pragma once

#include "os/memory.hpp"
#include "settings/values.hpp"

namespace latmet::store {

struct Row;
struct Counter;

constexpr size_t max_name_size = settings::OwnNames::longest;

// Where a site, a row or a counter came from. Each origin has a quota of its own, so that a flood
// of run-time names or a deep recursion leaves room for the names that are literals in the code.
enum class Origin : uint8_t { literal, run_time, recursion };

template <uint32_t Literal, uint32_t RunTime, uint32_t Recursion = 0>
class Quotas {
public:
    static constexpr uint32_t total = Literal + RunTime + Recursion;

    bool has_room(Origin origin) const {
        constexpr uint32_t most[] = {Literal, RunTime, Recursion};
        return used_[index(origin)].load_acquire() < most[index(origin)]; // pairs with spend
    }

    // Call this with registry_lock held, after adding the item to its index. A thread that finds
    // the quota used up can then also find the item.
    void spend(Origin origin) {
        used_[index(origin)].store_release(used_[index(origin)].load_relaxed() + 1);
    }

private:
    static size_t index(Origin origin) { return static_cast<size_t>(origin); }

    os::Atomic<uint32_t> used_[3];
};

// Near the memory cap, run-time names and recursion are refused before literal names are.
inline os::Need need_for(Origin origin) {
    return origin == Origin::literal ? os::Need::structure : os::Need::open_ended;
}

// A name, cleaned to valid UTF-8, with its top-level row and its counter once it has them. All
// places in the code that use the name share one site.
struct Site {
    uint64_t index = 0; // 0 in the two stand-ins for names that met a bound
    os::Atomic<Row *> row;
    os::Atomic<Counter *> counter;
    Text name;
    os::Atomic<Origin> origin{Origin::run_time};
};

// A thread holds this to add a site, a row or a counter, and to apply settings to them.
inline constinit os::Lock registry_lock;

// Finds or adds the site. Returns a stand-in if there is no room, and null for a null or empty
// name.
Site *site_named(const char *name, Origin origin);

// Counts a call of a stand-in site against the bound that its name met.
void note_bound_of(const Site &site);

// Makes a `T` in lasting memory, and points `name` at room for its name. Returns null if there is
// no memory.
template <class T>
T *make_named(size_t name_size, char *&name, Origin origin) {
    void *memory = os::lasting_memory.allocate(sizeof(T) + name_size, need_for(origin));
    if (memory == nullptr)
        return nullptr;
    name = static_cast<char *>(memory) + sizeof(T);
    return new (memory) T();
}

} // namespace latmet::store
