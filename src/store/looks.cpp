#include "store/looks.hpp"

namespace latmet::store {
namespace {

// It is held to change these, and by any thread but the one that ticks to follow them.
constinit os::Lock looks_lock;
constinit os::Atomic<const Looks *> last_looks;
constinit os::Atomic<os::Chunk *> their_memory;

// Calls `use(look)` if there is one.
template <class Use>
bool with_last_look_at(uint32_t thread, Use use) {
    if (last_looks.load_relaxed() == nullptr)
        return false;
    const os::LockGuard guard(looks_lock);
    const Look *look = last_look_at(thread);
    return look != nullptr && use(*look);
}

} // namespace

Look *Looks::find(uint32_t thread) const {
    Look *look = buckets_[thread % bucket_count];
    while (look != nullptr && look->thread != thread)
        look = look->next_in_bucket;
    return look;
}

Look *Looks::find_or_add(uint32_t thread, Allocator allocator) {
    Look *look = find(thread);
    if (look != nullptr || (look = allocator.make<Look>()) == nullptr)
        return look;
    look->thread = thread;
    look->next_in_bucket = buckets_[thread % bucket_count];
    buckets_[thread % bucket_count] = look;
    (last_ != nullptr ? last_->next : first_) = look;
    last_ = look;
    size_++;
    return look;
}

void replace_looks(const Looks *looks, os::Scratch &memory) {
    os::Chunk *old_memory = nullptr;
    {
        const os::LockGuard guard(looks_lock);
        last_looks.store_relaxed(looks);
        old_memory = their_memory.exchange(memory.keep());
    }
    os::Scratch::free(old_memory);
}

const Look *last_look_at(uint32_t thread) {
    const Looks *looks = last_looks.load_relaxed();
    return looks != nullptr ? looks->find(thread) : nullptr;
}

bool copy_last_look_at(uint32_t thread, Look &copy) {
    return with_last_look_at(thread, [&](const Look &look) {
        copy = look;
        return true;
    });
}

bool is_awaited(uint32_t thread) {
    return with_last_look_at(thread, [](const Look &look) { return look.is_awaited; });
}

bool read_wait(stats::OpenCall &call, uint64_t start_ns, Allocator allocator) {
    Look look;
    if (!copy_last_look_at(static_cast<uint32_t>(call.thread), look) ||
        !look.latest.was_seen_since(start_ns))
        return true;
    auto *waiting = allocator.make<Waiting>();
    if (waiting != nullptr)
        (*waiting = look.latest).describe(call);
    return waiting != nullptr;
}

bool read_deadlocks(Slice<const Slice<const uint64_t>> &deadlocks, Allocator allocator) {
    const os::LockGuard guard(looks_lock);
    const Look *first =
        last_looks.load_relaxed() != nullptr ? last_looks.load_relaxed()->first() : nullptr;
    size_t count = 0;
    for (const Look *look = first; look != nullptr; look = look->next)
        count += look->is_deadlocked ? 1 : 0;
    if (count == 0)
        return true;
    auto *threads = allocator.reserve<uint64_t>(count);
    Slice<Slice<const uint64_t>> cycles{allocator.make<Slice<const uint64_t>>(count), 0};
    if (threads == nullptr || cycles.data == nullptr)
        return false;
    for (const Look *leader = first; leader != nullptr; leader = leader->next) {
        if (!leader->leads_deadlock)
            continue;
        size_t size = 0;
        for (const Look *look = leader; size == 0 || look != leader; look = look->holder)
            threads[size++] = look->thread;
        cycles[cycles.size++] = {threads, size};
        threads += size;
    }
    deadlocks = cycles;
    return true;
}

void forget_looks() {
    last_looks.store_relaxed(nullptr);
    os::Scratch::free(their_memory.exchange(nullptr));
}

} // namespace latmet::store
