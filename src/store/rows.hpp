// Finds the row for a site, at the top level or under a scope.
#pragma once

#include "store/name_index.hpp"
#include "store/row.hpp"

namespace latmet::store {

using RowQuotas = Quotas<10000, 10000, 4000>;

inline constinit NameIndex<Row, RowQuotas::total> rows;

// Returns the site's row under `parent`, which is null at the top level. If there is no room for a
// new row, it notes the bound and returns null. `recurs` says that a scope of this site is open
// already. It takes a lock only for a new row, or a row that is reached by another name.
Row *find_or_add_row(const Row *parent, Site &site, bool recurs = false);

// The row `(other)`, which takes the calls that can have no row of their own.
Row &other_row();

// Returns the site's top-level row, or `(other)` if there is no room for that.
inline Row &row_of(Site &site) {
    Row *row = site.row.load_acquire(); // pairs with find_or_add_row
    if (row == nullptr)
        row = find_or_add_row(nullptr, site);
    return row != nullptr ? *row : other_row();
}

// Returns the row for a scope that could not have one under its parent. A literal name gets the row
// `(other)/NAME`, so that it keeps its own limit and warnings. Any other name gets `(other)`.
Row &stand_in_row(Site &site, bool recurs);

// Returns null if no row has this path.
Row *find_row(Text path);

// Visits the rows in the order that they were made, and `(other)` last.
template <class Visit>
void for_each_row(Visit visit) {
    for (uint32_t index = 1, count = rows.size(); index <= count; index++)
        visit(rows[index]);
    visit(other_row());
}

// The caller holds registry_lock.
void apply_settings(Row &row);

} // namespace latmet::store
