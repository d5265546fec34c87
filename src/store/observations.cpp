#include "store/observations.hpp"

#include "os/clock.hpp"
#include "stats/packed.hpp"

namespace latmet::store {
namespace {

struct Published {
    os::Atomic<const Observations *> table;
    os::Atomic<os::Chunk *> memory;
};

// The thread that observes holds the lock to change these. Any other holds it to read the tables.
constinit os::Lock observations_lock;
constinit Published newer;
constinit Published older;
constinit uint64_t newer_since_ns;

const Observation *find_in(const Published &published, uint32_t thread) {
    const Observations *table = published.table.load_relaxed();
    return table != nullptr ? table->find(thread) : nullptr;
}

} // namespace

bool Wait::keep(Allocator allocator) {
    Text &label = holders_main_call.label;
    return stats::keep<stats::Wait>(*this, allocator) && (label.empty() || allocator.keep(label));
}

Observation *Observations::find(uint32_t thread) const {
    Observation *found = buckets_[thread % bucket_count];
    while (found != nullptr && found->thread != thread)
        found = found->next_in_bucket;
    return found;
}

Observation *Observations::find_or_add(uint32_t thread, Allocator allocator) {
    if (Observation *found = find(thread))
        return found;
    auto *added = allocator.make<Observation>();
    if (added == nullptr)
        return nullptr;
    added->thread = thread;
    added->next_in_bucket = buckets_[thread % bucket_count];
    buckets_[thread % bucket_count] = added;
    (last_ != nullptr ? last_->next : first_) = added;
    last_ = added;
    size_++;
    return added;
}

void begin_observations() {
    os::Chunk *memory = nullptr;
    {
        const os::LockGuard guard(observations_lock);
        older.table.store_relaxed(nullptr);
        memory = older.memory.exchange(nullptr);
    }
    os::Scratch::free(memory);
}

void publish_observations(const Observations *table, os::Scratch &memory) {
    if (table == nullptr && newer.table.load_relaxed() == nullptr)
        return;
    const uint64_t now_ns = os::now();
    // At no point do two members own the same memory, since a fork child frees both.
    const os::LockGuard guard(observations_lock);
    older.table.store_relaxed(newer.table.exchange(table));
    older.memory.store_relaxed(newer.memory.exchange(memory.keep()));
    newer_since_ns = now_ns;
}

const Observation *last_observation_of(uint32_t thread) {
    return find_in(newer, thread);
}

bool ObservationsGuard::any() {
    return newer.table.load_relaxed() != nullptr || older.table.load_relaxed() != nullptr;
}

ObservationsGuard::ObservationsGuard() : guard_(observations_lock) {}

const Observation *ObservationsGuard::find(uint32_t thread, uint64_t time_ns) const {
    const Observation *found = newer_since_ns > time_ns ? find_in(older, thread) : nullptr;
    return found != nullptr ? found : find_in(newer, thread);
}

bool read_deadlocks(Slice<const Slice<const uint64_t>> &deadlocks, Allocator allocator) {
    const ObservationsGuard guard;
    const Observations *table = newer.table.load_relaxed();
    const Observation *first = table != nullptr ? table->first() : nullptr;
    size_t count = 0;
    for (const Observation *each = first; each != nullptr; each = each->next)
        count += each->is_deadlocked ? 1 : 0;
    if (count == 0)
        return true;
    auto *threads = allocator.reserve<uint64_t>(count);
    Slice<Slice<const uint64_t>> cycles{allocator.make<Slice<const uint64_t>>(count), 0};
    if (threads == nullptr || cycles.data == nullptr)
        return false;
    for (const Observation *leader = first; leader != nullptr; leader = leader->next) {
        if (!leader->leads_deadlock)
            continue;
        size_t size = 0;
        for (const Observation *each = leader; size == 0 || each != leader; each = each->holder)
            threads[size++] = each->thread;
        cycles[cycles.size++] = {threads, size};
        threads += size;
    }
    deadlocks = cycles;
    return true;
}

void forget_observations() {
    newer.table.store_relaxed(nullptr);
    older.table.store_relaxed(nullptr);
    os::Scratch::free(newer.memory.exchange(nullptr));
    os::Scratch::free(older.memory.exchange(nullptr));
}

} // namespace latmet::store
