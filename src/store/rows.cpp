#include "store/rows.hpp"

#include "os/health.hpp"

namespace latmet::store {
namespace {

constexpr size_t edge_places = size_t{1} << edge_bits;
constexpr size_t max_edges = edge_places / 4 * 3;

struct OtherRow : Row {
    constexpr OtherRow() { path = other_name; }
};

constinit OtherRow other;
constinit size_t edge_count;

// A parent's path and a name, not yet joined.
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
        if (parent.empty() && name == other_name)
            return &other;
        return rows.find(hash, [&](const Row &row) {
            return row.path.size == size() && row.path.ends_with(name) &&
                   row.path.starts_with(parent) && row.path.after(parent.size).starts_with(slash);
        });
    }
};

Row *add_row(const Path &path) {
    char *copy = nullptr;
    Row *row = rows.is_full() ? nullptr : make_named<Row>(path.size(), copy);
    if (row == nullptr)
        return nullptr;
    format::Output out({copy, path.size()});
    row->path = (out << path.parent << path.slash << path.name).text();
    row->hash = path.hash;
    row->own_names.add(path.name.size);
    apply_settings(*row);
    rows.add(*row, path.hash);
    return row;
}

// So that the next call finds the row with no lock.
void remember(const Row *parent, Site &site, Row &row) {
    if (parent == nullptr)
        return site.row.release(&row); // pairs with known_row_of
    const uint32_t key = edge_key(*parent, site);
    size_t place = place_of(key, edge_bits);
    while (edges[place].get() != 0 && edges[place].get() >> 32 != key)
        place = (place + 1) % edge_places;
    if (edges[place].get() == 0 && edge_count < max_edges) {
        edge_count++;
        edges[place].release(uint64_t{key} << 32 | row.index); // pairs with known_row_under
    }
}

} // namespace

Row &other_row() {
    return other;
}

Row &overflow_row() {
    os::health.overflow.add(1);
    return other;
}

Row &find_or_add_row(const Row *parent, Site &site) {
    if (site.index == 0 || parent == &other)
        return overflow_row();
    const Path path(parent, site.name);
    // A flood of new names must not queue on the lock.
    if (rows.is_full() && path.find() == nullptr)
        return overflow_row();

    const os::Hold hold(registry_lock);
    Row *row = path.find();
    if (row == nullptr)
        row = add_row(path);
    if (row == nullptr)
        return overflow_row();
    if (!row->own_names.has(site.name.size)) {
        row->own_names.add(site.name.size);
        apply_settings(*row);
    }
    remember(parent, site, *row);
    return *row;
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
