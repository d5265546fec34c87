#pragma once

#include "os/memory.hpp"
#include "settings/values.hpp"

namespace latmet::store {

struct Row;
struct Counter;

constexpr size_t max_name_size = settings::OwnNames::longest;
constexpr uint32_t max_rows = 10000;
constexpr uint32_t max_counters = 10000;
constexpr uint32_t max_sites = max_rows + max_counters;
constexpr Text other_name = "(other)";

// A cleaned name, and what it has led to. Every place in the code with that name shares it.
struct Site {
    Text name;
    uint32_t index = 0; // 0 for the one that stands for every name past the bounds
    os::Atomic<Row *> row;
    os::Atomic<Counter *> counter;
};

// Held to add a site, a row or a counter, and to apply settings to them.
inline constinit os::Lock registry_lock;

// Null for a null or empty name.
Site *site_named(const char *name);

// A `T` in lasting memory, followed by room for its name. Null if there is no memory.
template <class T>
T *make_named(size_t name_size, char *&name) {
    void *memory = os::lasting_memory.allocate(sizeof(T) + name_size, os::Need::structure);
    if (memory == nullptr)
        return nullptr;
    name = static_cast<char *>(memory) + sizeof(T);
    return new (memory) T();
}

} // namespace latmet::store
