#include "store/rows.hpp"

#include "store/bounds.hpp"

namespace latmet::store {
namespace {

constinit CoarseHistogram others_coarse{};

struct OtherRow : Row {
    constexpr OtherRow() : Row(&others_coarse) {
        path = stats::other_name;
        hash = hash_of(stats::other_name);
    }
};

constinit OtherRow other;
constinit RowQuotas quotas;

// A path in its parts, so that a row can be looked up without copying them into one string.
struct Path {
    Text parent;
    Text slash;
    Text name;
    uint32_t hash;

    Path(const Row *parent_row, Text own_name)
        : parent(parent_row != nullptr ? parent_row->path : Text()),
          slash(parent_row != nullptr ? "/" : ""), name(own_name),
          hash(hash_of(name,
                       parent_row != nullptr ? hash_of(slash, parent_row->hash) : hash_of({}))) {}

    size_t size() const { return parent.size + slash.size + name.size; }

    Row *find() const {
        if (parent.empty() && name == stats::other_name)
            return &other;
        return rows.find(hash, [&](const Row &row) {
            return row.path.size == size() && row.path.ends_with(name) &&
                   row.path.starts_with(parent) && row.path.after(parent.size).starts_with(slash);
        });
    }
};

// Chooses the quota that a new row counts against. A row inherits its parent's origin, so that
// literal names under a run-time name cannot use up the quota of literal names.
Origin origin_of(const Row *parent, const Site &site, bool recurs) {
    if (recurs)
        return Origin::recursion;
    return greater(site.origin.load_relaxed(),
                   parent != nullptr ? parent->origin : Origin::literal);
}

// The caller holds registry_lock. Returns null if there is no memory.
Row *add_row(const Path &path, Origin origin) {
    // An arena cannot free, so if the row's allocation fails, this is kept for the next attempt.
    static constinit CoarseHistogram *coarse;
    if (coarse == nullptr)
        coarse = static_cast<CoarseHistogram *>(
            os::reserve_memory.allocate(sizeof(CoarseHistogram), need_for(origin)));
    char *copy = nullptr;
    Row *row = coarse != nullptr ? make_named<Row>(path.size(), copy, origin) : nullptr;
    if (row == nullptr)
        return nullptr;
    new (&row->state) RowState(coarse);
    coarse = nullptr;
    format::Output out({copy, path.size()});
    row->path = (out << path.parent << path.slash << path.name).text();
    row->hash = path.hash;
    row->origin = origin;
    row->first_name_size = static_cast<uint8_t>(path.name.size);
    row->own_names.add(path.name.size);
    apply_settings(*row);
    rows.add(*row, path.hash);
    quotas.spend(origin);
    return row;
}

// If this returns null, `bound` says which bound was met.
Row *find_or_add(const Row *parent, Site &site, Origin origin, stats::Bound &bound) {
    const Path path(parent, site.name);
    bound = stats::Bound::rows;
    // The quota is read before the search, so that a row which has just taken the last place is
    // found. Once the quota is used up, a flood of new names does not queue on the lock.
    const bool has_room = quotas.has_room(origin);
    Row *row = path.find();
    if (row == nullptr && !has_room)
        return nullptr;
    // Two names can lead to one path: "a/b" at the top level, and "b" inside "a". Rules match a
    // row by any of its names, so another name must be added to the row below.
    const bool has_this_name = row != nullptr && row->first_name_size == site.name.size;
    if (has_this_name)
        return row;

    const os::LockGuard guard(registry_lock);
    row = path.find();
    if (row == nullptr && quotas.has_room(origin)) {
        bound = stats::Bound::memory;
        row = rows.make_room() ? add_row(path, origin) : nullptr;
    }
    if (row != nullptr && !row->own_names.has(site.name.size)) {
        row->own_names.add(site.name.size);
        apply_settings(*row);
    }
    return row;
}

} // namespace

Row &other_row() {
    return other;
}

Row *find_or_add_row(const Row *parent, Site &site, bool recurs) {
    if (site.index == 0) {
        note_bound_of(site);
        return nullptr;
    }
    stats::Bound bound = stats::Bound::rows;
    Row *row = parent != &other ? find_or_add(parent, site, origin_of(parent, site, recurs), bound)
                                : nullptr;
    if (row == nullptr)
        note_bound(bound);
    else if (parent == nullptr && site.row.load_relaxed() == nullptr)
        site.row.store_release(row); // pairs with row_of
    return row;
}

Row &stand_in_row(Site &site, bool recurs) {
    stats::Bound noted_already{};
    const bool keeps_its_name = !recurs && site.origin.load_relaxed() == Origin::literal;
    Row *row = keeps_its_name ? find_or_add(&other, site, Origin::literal, noted_already) : nullptr;
    return row != nullptr ? *row : other;
}

Row *find_row(Text path) {
    return Path(nullptr, path).find();
}

void apply_settings(Row &row) {
    const settings::SiteValues values =
        settings::site_values(settings::InForce(), row.path, row.own_names);
    row.apply(values);
}

} // namespace latmet::store
