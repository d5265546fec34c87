#include "timers/named_lock.hpp"

#include "os/clock.hpp"
#include "os/seccomp.hpp"
#include "store/open_calls.hpp"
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
    // A call that ends after this, and contains the wait, is too long to be explained by it.
    uint64_t expiry_ns() const { return start_ns + reach * ns(); }
};

// Entry 0 is the latest wait. The rest are the earlier waits with the latest `expiry_ns`.
constinit thread_local PastWait past_waits[1 + reach] = {};

void keep_latest_if_useful() {
    PastWait *least_useful = past_waits;
    for (PastWait &past : past_waits) {
        if (past.expiry_ns() < least_useful->expiry_ns())
            least_useful = &past;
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

void recall_lock_wait(uint64_t start_ns, uint64_t end_ns, store::Wait &wait,
                      os::ThreadName &holder_name) {
    PastWait longest{};
    for (const PastWait &past : past_waits) {
        if (past.holder != 0 && past.start_ns >= start_ns && past.ns() >= longest.ns())
            longest = past;
    }
    const uint64_t ns = end_ns - start_ns;
    if (longest.holder == 0 || longest.ns() < ns / reach)
        return;
    // The lock may have changed hands since the wait began, so the monitor knows better if it saw
    // a holder. If it saw some other wait, this one wins only by covering half of the call.
    const bool monitor_saw_it = wait.to_ns > longest.start_ns && wait.from_ns <= longest.end_ns;
    const bool monitor_saw_other = !monitor_saw_it && wait.to_ns != 0;
    if ((monitor_saw_it && wait.holder != 0) || (monitor_saw_other && longest.ns() < ns / 2))
        return;
    if (!monitor_saw_it)
        wait = {};
    wait.holder = longest.holder;
    wait.holder_in = {longest.path, longest.path_size};
    if (wait.holder_in.empty() && os::may_read_files()) {
        holder_name = os::read_thread_name(longest.holder);
        wait.holder_name = holder_name.text();
    }
}

} // namespace latmet::timers
