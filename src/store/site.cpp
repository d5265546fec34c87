#include "store/site.hpp"

#include "format/utf8.hpp"
#include "store/bounds.hpp"
#include "store/name_index.hpp"

namespace latmet::store {
namespace {

// These quotas let every row and every counter have a name of its own.
constinit Quotas<20000, 20000> site_quotas;
constinit NameIndex<Site, decltype(site_quotas)::total> sites;
// The stand-ins for names that met a bound.
constinit Site past_quota{0, {}, {}, stats::other_name};
constinit Site past_memory{0, {}, {}, stats::other_name};

Site *find_site(Text name, uint32_t hash) {
    return sites.find(hash, [&](const Site &site) { return site.name == name; });
}

[[gnu::cold]] Site *add_site(Text name, uint32_t hash, Origin origin) {
    const os::LockGuard guard(registry_lock);
    if (Site *site = find_site(name, hash))
        return site;
    if (!site_quotas.has_room(origin))
        return &past_quota;
    char *copy = nullptr;
    Site *site = sites.make_room() ? make_named<Site>(name.size, copy, origin) : nullptr;
    if (site == nullptr)
        return &past_memory;
    memcpy(copy, name.data, name.size);
    site->name = {copy, name.size};
    sites.add(*site, hash);
    site_quotas.spend(origin);
    return site;
}

} // namespace

Site *site_named(const char *name, Origin origin) {
    if (name == nullptr || name[0] == '\0')
        return nullptr;
    char buffer[max_name_size];
    const Text cleaned = format::clean_terminated(name, {buffer, sizeof buffer});
    const uint32_t hash = hash_of(cleaned);
    // The quota is read before the search, so that a name which has just taken the last place is
    // found.
    const bool has_room = site_quotas.has_room(origin);
    Site *site = find_site(cleaned, hash);
    if (site == nullptr)
        site = has_room ? add_site(cleaned, hash, origin) : &past_quota;
    // A name counts as literal from the first time that any code uses it as a literal.
    const bool is_stand_in = site->index == 0;
    if (origin == Origin::literal && !is_stand_in && site->origin.load_relaxed() != origin)
        site->origin.store_relaxed(origin);
    return site;
}

void note_bound_of(const Site &site) {
    note_bound(&site == &past_memory ? stats::Bound::memory : stats::Bound::rows);
}

} // namespace latmet::store
