#include "store/counter.hpp"

#include "log/sink.hpp"
#include "os/health.hpp"
#include "store/bounds.hpp"
#include "store/first_call.hpp"
#include "store/name_index.hpp"

namespace latmet::store {
namespace {

struct OtherCounter : Counter {
    constexpr OtherCounter() { path = stats::other_name; }
};

constinit Quotas<10000, 10000> counter_quotas;
constinit NameIndex<Counter, decltype(counter_quotas)::total> counters;
constinit OtherCounter other_counter;

template <class Visit>
void for_each_counter(uint32_t count, Visit visit) {
    for (uint32_t index = 1; index <= count; index++)
        visit(counters[index]);
    visit(other_counter);
}

void apply_settings_to_counter(Counter &counter) {
    counter.enabled.store_relaxed(
        settings::site_values(settings::InForce(), counter.path, {}).enabled);
}

// The caller holds registry_lock. The counter may exist though its site does not point to it, if
// the process forked between those two steps. Returns null if there is no room.
Counter *find_or_add_counter(Text path, Origin origin) {
    if (path == stats::other_name)
        return &other_counter;
    const uint32_t hash = hash_of(path);
    Counter *counter = counters.find(hash, [&](const Counter &each) { return each.path == path; });
    if (counter != nullptr || !counter_quotas.has_room(origin) || !counters.make_room())
        return counter;
    counter = os::lasting_memory.make<Counter>(need_for(origin));
    if (counter != nullptr) {
        counter->path = path;
        apply_settings_to_counter(*counter);
        counters.add(*counter, hash);
        counter_quotas.spend(origin);
    }
    return counter;
}

// Returns the site's counter. If it cannot have one, this notes the bound and returns `(other)`.
Counter &counter_of(Site &site) {
    const Origin origin = site.origin.load_relaxed();
    const bool lacks_counter = site.counter.load_relaxed() == nullptr;
    const bool may_have_one = site.index != 0 && counter_quotas.has_room(origin);
    if (lacks_counter && may_have_one) {
        const os::LockGuard guard(registry_lock);
        // This pairs with the loads below and in add_to_counter.
        site.counter.store_release(find_or_add_counter(site.name, origin));
    }
    if (Counter *counter = site.counter.load_acquire())
        return *counter;
    if (site.index == 0)
        note_bound_of(site);
    else
        note_bound(counter_quotas.has_room(origin) ? stats::Bound::memory : stats::Bound::rows);
    return other_counter;
}

Tally *tally_of(Thread &thread, Counter &counter) {
    Tally *tally = thread.tallies.find(counter.index);
    if (tally == nullptr && (tally = thread.tallies.make(counter.index)) != nullptr) {
        do
            tally->next = counter.tallies.load_acquire();
        while (!counter.tallies.compare_exchange(tally->next, tally)); // pairs with value_of
    }
    return tally;
}

uint64_t value_of(const Counter &counter) {
    uint64_t value = counter.shared_value.load_relaxed();
    for (const Tally *tally = counter.tallies.load_acquire(); tally != nullptr; tally = tally->next)
        value = saturating_add(value, tally->value.load_relaxed());
    return value;
}

} // namespace

void add_to_any_counter(Site *site, uint64_t amount) {
    begin_timing();
    if (site == nullptr) {
        os::health.misuse.add_fetch(1);
        return;
    }
    Thread *thread = this_thread();
    Counter &counter = counter_of(*site);
    if (!counter.enabled.load_relaxed())
        return;
    counter.used.store_relaxed(true);
    if (Tally *tally = thread != nullptr ? tally_of(*thread, counter) : nullptr) {
        tally->value.add_as_writer(amount);
    } else {
        note_bound(stats::Bound::memory);
        counter.shared_value.add_fetch(amount);
    }
    log::flush();
}

bool read_counters(Slice<const stats::Counter> &values, Allocator allocator) {
    const uint32_t count = counters.size();
    auto *read = allocator.make<stats::Counter>(count + size_t{1});
    if (read == nullptr)
        return false;
    size_t size = 0;
    for_each_counter(count, [&](const Counter &counter) {
        if (counter.used.load_relaxed())
            read[size++] = {counter.path, value_of(counter)};
    });
    values = {read, size};
    return true;
}

void apply_settings_to_counters() {
    for_each_counter(counters.size(), apply_settings_to_counter);
}

void restart_counters() {
    for_each_counter(counters.size(), [](Counter &counter) {
        counter.used.store_relaxed(false);
        counter.tallies.store_relaxed(nullptr);
        counter.shared_value.store_relaxed(0);
    });
}

} // namespace latmet::store
