#include "store/inheritance.hpp"

#include "store/bounds.hpp"
#include "store/counter.hpp"
#include "store/first_call.hpp"
#include "store/observations.hpp"
#include "store/pauses.hpp"
#include "store/rows.hpp"
#include "store/slow_calls.hpp"
#include "store/span_slots.hpp"

#include <unistd.h>

namespace latmet::store {
namespace {

constinit os::Lock dropping;
constinit os::Atomic<bool> has_inheritance;
// The state of the thread that called fork, and that thread's ID in the child.
constinit Thread *forking_thread;
constinit uint32_t forking_threads_id;

} // namespace

void note_fork() {
    timing_has_begun.store_relaxed(false);
    forget_pauses();
    forget_observations();
    forget_slow_calls();
    forget_bounds();
    forking_thread = set_own_thread_aside();
    forking_threads_id = static_cast<uint32_t>(getpid());
    has_inheritance.store_relaxed(true);
}

void drop_inheritance() {
    if (!has_inheritance.load_acquire()) [[likely]] // pairs with the store below
        return;
    const os::LockGuard guard(dropping);
    if (!has_inheritance.load_relaxed())
        return;
    restart_counters();
    for_each_row([](Row &row) { row.restart(); });
    keep_spans_of_thread(forking_thread != nullptr ? forking_thread->id.load_relaxed() : 0,
                         forking_threads_id);
    // The parent's memory is freed last, because restart_threads copies the open scopes out of it.
    os::Chunk *parents = os::run_memory.detach();
    restart_threads(forking_thread, forking_threads_id);
    os::Scratch::free(parents);
    has_inheritance.store_release(false);
}

} // namespace latmet::store
