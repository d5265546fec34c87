// Finds the row for a site, at the top level or under a scope.
#pragma once

#include "store/name_index.hpp"
#include "store/row.hpp"
#include "store/site.hpp"

namespace latmet::store {

inline constinit NameIndex<Row, max_rows> rows;

// Whether any rule turns `cause` on. A classic timer has no name to ask about until its end.
inline constinit os::Atomic<bool> any_cause;

// Which row a site leads to under a parent row: their two numbers, then that row's.
constexpr unsigned edge_bits = 15;
inline constinit os::Atomic<uint64_t> edges[size_t{1} << edge_bits];

// Gives `(other)`, and counts the overflow, if the row is new and there is no room.
[[gnu::cold]] Row &find_or_add_row(const Row *parent, Site &site);
Row &overflow_row();

// The `known` ones give null where find_or_add_row is needed.
inline Row *known_row_of(const Site &site) {
    return site.row.acquire(); // pairs with remember in rows.cpp
}

inline Row &row_of(Site &site) {
    Row *row = known_row_of(site);
    return row != nullptr ? *row : find_or_add_row(nullptr, site);
}

inline uint32_t edge_key(const Row &parent, const Site &site) {
    return parent.index << 16 | site.index;
}

inline Row *known_row_under(const Row &parent, const Site &site) {
    const uint32_t key = edge_key(parent, site);
    for (size_t place = place_of(key, edge_bits);; place = (place + 1) % (size_t{1} << edge_bits)) {
        const uint64_t edge = edges[place].acquire(); // pairs with remember in rows.cpp
        if (edge == 0) [[unlikely]]
            return nullptr;
        if (edge >> 32 == key) [[likely]]
            return &rows[static_cast<uint32_t>(edge)];
    }
}

// Null if there is none.
Row *find_row(Text path);

Row &other_row();

// In first-seen order, with `(other)` last.
template <class Visit>
void for_each_row(Visit visit) {
    for (uint32_t index = 1, count = rows.size(); index <= count; index++)
        visit(rows[index]);
    visit(other_row());
}

// With the registry's lock held.
void apply_settings(Row &row);

} // namespace latmet::store
