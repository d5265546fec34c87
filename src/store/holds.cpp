#include "store/holds.hpp"

#include "os/health.hpp"
#include "os/memory.hpp"
#include "os/threads.hpp"

namespace latmet::store {
namespace {

constinit os::Atomic<Holds *> all_holds;
constinit os::Atomic<size_t> record_count;
constinit os::Atomic<bool> any_record_was_refused;
constinit os::Lock holds_key_lock;
constinit pthread_key_t holds_key;
constinit bool has_holds_key;
// Set once the thread has returned its record, or could get none. Its holds are then ignored.
constinit thread_local bool has_no_record;

// Stands for the thread's ID while a record may still have the holds of its last owner.
constexpr uint32_t being_claimed = UINT32_MAX;

uint64_t owner_word() {
    return uint64_t{os::fork_generation()} << 32 | os::thread_id();
}

uint32_t thread_in(uint64_t owner) {
    return owner >> 32 == os::fork_generation() ? static_cast<uint32_t>(owner) : 0;
}

void return_record(void *holds) {
    own_holds = &no_holds;
    has_no_record = true;
    static_cast<Holds *>(holds)->release();
}

Holds *take_record() {
    for (Holds *holds = all_holds.load_acquire(); holds != nullptr; holds = holds->next) {
        if (holds->claim())
            return holds;
    }
    auto *holds = os::lasting_memory.make<Holds>(os::Need::structure);
    if (holds == nullptr)
        return nullptr;
    holds->claim();
    do
        holds->next = all_holds.load_acquire();
    while (!all_holds.compare_exchange(holds->next, holds));
    record_count.add_fetch(1);
    return holds;
}

// The key is made at the first hold, so that other programs do not spend one.
bool make_holds_key() {
    const os::LockGuard guard(holds_key_lock);
    has_holds_key = has_holds_key || pthread_key_create(&holds_key, return_record) == 0;
    return has_holds_key;
}

bool attach_record() {
    const os::KeepErrno errno_kept;
    if (Holds *holds = make_holds_key() ? take_record() : nullptr) {
        // Set first, since pthread_setspecific can call a malloc that declares a hold.
        own_holds = holds;
        if (pthread_setspecific(holds_key, holds) == 0)
            return true;
        return_record(holds);
    }
    has_no_record = true;
    any_record_was_refused.store_relaxed(true);
    os::health.failures.add_fetch(1);
    return false;
}

} // namespace

bool Holds::remove(uintptr_t resource) {
    const uint32_t count = count_.load_as_writer();
    for (uint32_t i = count; i-- > 0;) {
        if (resources_[i].load_as_writer() != resource)
            continue;
        // The latest hold fills the gap.
        kinds_[i].store_relaxed(kinds_[count - 1].load_as_writer());
        resources_[i].store_release(resources_[count - 1].load_as_writer()); // as in push
        count_.store_release(count - 1);
        return true;
    }
    const uint32_t unlisted = unlisted_.load_as_writer();
    if (unlisted != 0)
        unlisted_.store_relaxed(unlisted - 1);
    return unlisted != 0;
}

// A hold only ever moves down the list, so a search from the top cannot miss one that lasts.
Hold Holds::hold_on(uintptr_t resource) const {
    for (uint32_t i = count_.load_acquire(); i-- > 0;) {
        if (resources_[i].load_acquire() == resource)
            return kinds_[i].load_relaxed();
    }
    return unlisted_.load_relaxed() != 0 ? Hold::possible : Hold::none;
}

uint32_t Holds::thread() const {
    const uint32_t id = thread_in(owner_.load_acquire());
    return id != being_claimed ? id : 0;
}

bool Holds::claim() {
    const uint64_t owner = owner_.load_acquire();
    if (thread_in(owner) != 0 || !owner_.compare_exchange(owner, owner_word() | being_claimed))
        return false;
    count_.store_relaxed(0);
    unlisted_.store_relaxed(0);
    reclaim();
    return true;
}

void Holds::reclaim() {
    owner_.store_release(owner_word()); // pairs with `thread`
}

void Holds::release() {
    owner_.store_release(0); // pairs with `claim`
}

void begin_any_hold(uintptr_t resource, Hold hold) {
    if (own_holds == &no_holds && (has_no_record || !attach_record()))
        return;
    if (!own_holds->push(resource, hold))
        own_holds->add_unlisted();
}

void end_any_hold(uintptr_t resource) {
    const bool is_expected = own_holds != &no_holds ? own_holds->remove(resource) : has_no_record;
    if (!is_expected)
        os::health.misuse.add_fetch(1);
}

const Holds *first_holds() {
    return all_holds.load_acquire(); // pairs with take_record
}

size_t holds_count() {
    return record_count.load_relaxed();
}

bool are_holds_missing() {
    return any_record_was_refused.load_relaxed();
}

void keep_own_holds() {
    if (own_holds != &no_holds)
        own_holds->reclaim();
}

} // namespace latmet::store
