#include "timers/named_lock.hpp"

#include "os/clock.hpp"
#include "store/surroundings.hpp"
#include "store/thread.hpp"

namespace latmet::timers {
namespace {

// A wait explains a call that is at most this many times as long.
constexpr uint64_t reach = 4;

struct PastWait {
    uint64_t start_ns;
    uint64_t end_ns;
    uint32_t holder;
    uint32_t path_size;
    const char *path; // of the holder's innermost open call

    uint64_t ns() const { return saturating_subtract(end_ns, start_ns); }
    // No call that ends later can be explained by it.
    uint64_t expiry_ns() const { return start_ns + reach * ns(); }
};

// The first is the latest.
constinit thread_local PastWait past_waits[1 + reach] = {};

void keep_latest_if_useful() {
    PastWait *least_useful = past_waits;
    for (PastWait &wait : past_waits) {
        if (wait.expiry_ns() < least_useful->expiry_ns())
            least_useful = &wait;
    }
    *least_useful = past_waits[0];
}

} // namespace

void begin_lock_wait(os::HostLock lock) {
    uint32_t holder = os::holder_of(lock);
    keep_latest_if_useful();
    const uint64_t now_ns = os::now();
    store::Thread *holding = holder != 0 ? store::thread_with_id(holder) : nullptr;
    const Text path = holding != nullptr ? store::innermost_path_of(*holding) : Text();
    if (holding == nullptr && !os::is_own_thread(holder))
        holder = 0;
    past_waits[0] = {now_ns, now_ns, holder, static_cast<uint32_t>(path.size), path.data};
    if (store::Thread *thread = store::current_thread())
        thread->lock_wait.begin(thread->id.load_relaxed(), lock, holder);
}

void end_lock_wait() {
    if (store::Thread *thread = store::current_thread())
        thread->lock_wait.end();
    past_waits[0].end_ns = os::now();
}

void recall_lock_wait(uint64_t start_ns, uint64_t end_ns, store::Waiting &waiting) {
    PastWait longest{};
    for (const PastWait &wait : past_waits) {
        if (wait.holder != 0 && wait.start_ns >= start_ns && wait.ns() >= longest.ns())
            longest = wait;
    }
    const uint64_t ns = end_ns - start_ns;
    if (longest.holder == 0 || longest.ns() < ns / reach)
        return;
    // A tick that saw this wait knows better: the lock may have changed hands since it began.
    const bool tick_saw_it = waiting.to_ns > longest.start_ns && waiting.from_ns <= longest.end_ns;
    if (tick_saw_it ? waiting.holder != 0 : waiting.to_ns != 0 && longest.ns() < ns / 2)
        return;
    if (!tick_saw_it)
        waiting = {};
    waiting.holder = longest.holder;
    waiting.holder_in = {longest.path, longest.path_size};
}

} // namespace latmet::timers
