#include "store/call_sites.hpp"

namespace latmet::store {

// A function's sites are in a list that only grows, and is read with no lock.
struct CallSite {
    uintptr_t address = 0;
    CallSite *next = nullptr;
    size_t list_size = 1; // from here on
    os::Atomic<const Row *> row;
    os::Atomic<uint64_t> limit_in_code_ns;
};

namespace {

// A plug-in that is loaded over and over has new addresses each time.
constexpr size_t max_sites_in_function = 64;

CallSite *find(const Row &function, uintptr_t address) {
    CallSite *site = function.call_sites.load_acquire(); // pairs with find_or_add_call_site
    while (site != nullptr && site->address != address)
        site = site->next;
    return site;
}

CallSite *find_or_add_call_site(Row &function, uintptr_t address) {
    if (CallSite *site = find(function, address))
        return site;
    const os::LockGuard guard(function.lock);
    CallSite *first = function.call_sites.load_relaxed();
    CallSite *site = find(function, address);
    if (site != nullptr || (first != nullptr && first->list_size == max_sites_in_function))
        return site;
    site = os::lasting_memory.make<CallSite>(os::Need::detail);
    if (site != nullptr) {
        site->address = address;
        site->next = first;
        site->list_size += first != nullptr ? first->list_size : 0;
        function.call_sites.store_release(site);
    }
    return site;
}

} // namespace

LastEnd last_end_of(const Row &function, uintptr_t call_site) {
    const CallSite *site = find(function, call_site);
    // Acquire: pairs with remember_end.
    return site != nullptr
               ? LastEnd{site->row.load_acquire(), site->limit_in_code_ns.load_relaxed()}
               : LastEnd();
}

void remember_end(Row &function, uintptr_t call_site, LastEnd end) {
    if (CallSite *site = find_or_add_call_site(function, call_site)) {
        site->limit_in_code_ns.store_relaxed(end.limit_in_code_ns);
        site->row.store_release(end.row);
    }
}

} // namespace latmet::store
