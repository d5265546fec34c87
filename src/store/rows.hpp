// Finds the row for a site, at the top level or under a scope.
#pragma once

#include "store/name_index.hpp"
#include "store/row.hpp"

namespace latmet::store {

using RowQuotas = Quotas<10000, 10000, 4000>;

inline constinit NameIndex<Row, RowQuotas::total> rows;

// Whether any rule turns `cause` on. A classic timer has no name to ask about until its end.
inline constinit os::Atomic<bool> any_cause;

// Null if the row is new and there is no room, which it notes as a bound. `recurs` says that a
// scope of this site is open already. It takes a lock only for something new.
Row *find_or_add_row(const Row *parent, Site &site, bool recurs = false);

Row &other_row();

// At the top level, or else `(other)`.
inline Row &row_of(Site &site) {
    Row *row = site.row.load_acquire(); // pairs with find_or_add_row
    return row != nullptr || (row = find_or_add_row(nullptr, site)) != nullptr ? *row : other_row();
}

// For a scope that has no room under its parent. A literal name still gets a row, under `(other)`,
// and with it its own limit and warnings.
Row &stand_in_row(Site &site, bool recurs);

// Null if there is none.
Row *find_row(Text path);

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
