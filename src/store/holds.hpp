// The resources that each thread has declared that it holds. See latmet_hold_begin(3).
//
// Holds are apart from store::Thread, because a hold is not a timed call: a guard on a free mutex
// must not read the settings, fix the clock or start the monitor.
#pragma once

#include "os/lock.hpp"

namespace latmet::store {

constexpr uint32_t max_holds = 16;

// Only a C++ guard knows that no other thread can hold its resource too.
enum class Hold : uint8_t { none, possible, plain, exclusive };

// One thread's holds. Only that thread changes them, and any thread may call `hold_on`.
class alignas(os::cache_line) Holds {
public:
    // A count past the bound sends both ends of a hold down the slow path.
    static constexpr uint32_t absent = max_holds + 1;

    constexpr explicit Holds(uint32_t count = 0) : count_(count) {}

    // Returns false if there is no room.
    [[gnu::always_inline]] bool push(uintptr_t resource, Hold hold) {
        const uint32_t count = count_.load_as_writer();
        if (count >= max_holds) [[unlikely]]
            return false;
        kinds_[count].store_relaxed(hold);
        resources_[count].store_release(resource); // pairs with the loads in hold_on
        count_.store_release(count + 1);
        return true;
    }

    // Returns false unless the resource is that of the latest hold.
    [[gnu::always_inline]] bool pop(uintptr_t resource) {
        const uint32_t top = count_.load_as_writer() - 1;
        if (top >= max_holds || resources_[top].load_as_writer() != resource) [[unlikely]]
            return false;
        count_.store_release(top);
        return true;
    }

    void add_unlisted() { unlisted_.add_as_writer(); }
    // Ends any hold, listed or not. Returns false if the thread has no such hold.
    bool remove(uintptr_t resource);

    // A thread with more holds than it can list is a possible holder of every resource.
    Hold hold_on(uintptr_t resource) const;

    // Returns 0 if no thread of this process has this record.
    uint32_t thread() const;
    // Makes a record that no thread has the calling thread's. Returns false if a thread has it.
    bool claim();
    // For a fork child, in which the same thread has a new ID.
    void reclaim();
    void release();

    Holds *next = nullptr; // in the list of all records

private:
    os::Atomic<uint32_t> count_;
    os::Atomic<uint32_t> unlisted_; // holds past the bound
    // The fork generation and the thread's ID. So a fork frees the records of all other threads.
    os::Atomic<uint64_t> owner_;
    os::Atomic<Hold> kinds_[max_holds];
    os::Atomic<uintptr_t> resources_[max_holds];
};

// Stands for the holds of a thread that has declared none yet.
inline constinit Holds no_holds{Holds::absent};
inline constinit thread_local Holds *own_holds = &no_holds;

// The slow paths, for when `push` or `pop` has failed.
[[gnu::cold]] void begin_any_hold(uintptr_t resource, Hold hold);
void end_any_hold(uintptr_t resource);

// The head of the list of all records, in use or not.
const Holds *first_holds();
// How long that list is.
size_t holds_count();
// Whether some thread could get no record, so that any list of holders may be incomplete.
bool are_holds_missing();

// For the fork handler in a child. The thread that forked keeps its holds.
void keep_own_holds();

} // namespace latmet::store
