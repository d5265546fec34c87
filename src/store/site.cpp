#include "store/site.hpp"

#include "format/utf8.hpp"
#include "store/name_index.hpp"

namespace latmet::store {
namespace {

constinit NameIndex<Site, max_sites> sites;
constinit Site other_site{other_name, 0, {}, {}};

Site *find_site(Text name, uint32_t hash) {
    return sites.find(hash, [&](const Site &site) { return site.name == name; });
}

[[gnu::cold]] Site *add_site(Text name, uint32_t hash) {
    const os::Hold hold(registry_lock);
    if (Site *site = find_site(name, hash))
        return site;
    char *copy = nullptr;
    Site *site = sites.is_full() ? nullptr : make_named<Site>(name.size, copy);
    if (site == nullptr)
        return &other_site;
    memcpy(copy, name.data, name.size);
    site->name = {copy, name.size};
    sites.add(*site, hash);
    return site;
}

} // namespace

Site *site_named(const char *name) {
    if (name == nullptr || name[0] == '\0')
        return nullptr;
    char buffer[max_name_size];
    const Text cleaned = format::clean_terminated(name, {buffer, sizeof buffer});
    const uint32_t hash = hash_of(cleaned);
    // Asked first, so that a name which has just taken the last place is found.
    const bool full = sites.is_full();
    if (Site *site = find_site(cleaned, hash))
        return site;
    return full ? &other_site : add_site(cleaned, hash);
}

} // namespace latmet::store
