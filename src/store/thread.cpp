#include "store/thread.hpp"

#include "log/sink.hpp"
#include "os/health.hpp"
#include "os/threads.hpp"
#include "stacks/stacks.hpp"
#include "store/first_call.hpp"
#include "store/inheritance.hpp"
#include "store/interest.hpp"

namespace latmet::store {
namespace {

// libc runs a thread's exit handlers in several rounds, and calls `free` after the last. The host
// may time any of that. A thread keeps its state through the first round, and returns it in the
// second. After that it gets no state, since there may be no later round in which to return it.
constexpr uint8_t last_exit_round = 2;

constinit os::Lock pool_lock;
constinit os::Atomic<Thread *> all_threads;
constinit Thread *free_threads;
constinit pthread_key_t exit_key;
constinit AbandonCalls *abandon_calls_at_exit;
constinit os::Atomic<bool> has_exit_key;
constinit uint64_t thread_count; // guarded by the pool's lock
constinit thread_local uint8_t exit_round;
constinit thread_local Thread *set_aside;

void discard_open_calls(Thread &thread) {
    while (thread.tree.is_in_scope())
        thread.tree.leave();
    thread.watches.close_all();
    thread.lock_wait.end();
    thread.tree.innermost().position.stack = UINTPTR_MAX;
    for (LatencyCell *cell = thread.first_latency_cell.load_relaxed(); cell != nullptr;
         cell = cell->next_in_thread)
        cell->call.close();
}

void return_to_pool(Thread &thread) {
    discard_open_calls(thread);
    thread.id.store_release(0); // as in CallSlot::open
    const os::LockGuard guard(pool_lock);
    thread.next_free = free_threads;
    free_threads = &thread;
}

Thread *take_from_pool() {
    const os::LockGuard guard(pool_lock);
    Thread *thread = free_threads;
    if (thread != nullptr) {
        free_threads = thread->next_free;
        return thread;
    }
    thread = os::lasting_memory.make<Thread>(os::Need::structure);
    if (thread != nullptr) {
        thread->last_generation = (++thread_count << 48) % CallSlot::has_baseline;
        thread->next = all_threads.load_relaxed();
        all_threads.store_release(thread); // pairs with first_thread
    }
    return thread;
}

void on_thread_exit(void *thread) {
    log::let_go_of_sink();
    drop_inheritance();
    const bool has_posted = abandon_calls_at_exit(*static_cast<Thread *>(thread));
    discard_open_calls(*static_cast<Thread *>(thread));
    if (has_posted)
        log::flush_from_ending_thread();
    if (++exit_round < last_exit_round && pthread_setspecific(exit_key, thread) == 0)
        return;
    own_state = &no_thread;
    set_aside = nullptr;
    return_to_pool(*static_cast<Thread *>(thread));
}

void take_identity(Thread &thread, uint32_t id) {
    thread.id.store_release(id); // as in CallSlot::open
    thread.usage_expiry_ns = 0;
    thread.start_work_done = StartWork::none;
}

} // namespace

void Thread::prepare_for_sampling() {
    if (work_of_any_start() > start_work_done && stacks::prepare_thread())
        start_work_done = StartWork::once_in_a_thread;
}

Thread *attach_thread() {
    begin_timing();
    // begin_timing may have called the host's logger, and that may have attached this thread.
    if (own_state != &no_thread)
        return own_state;
    if (set_aside != nullptr)
        return own_state = set_aside;
    if (exit_round != 0 || !has_exit_key.load_acquire()) // pairs with watch_thread_exits
        return nullptr;
    Thread *thread = take_from_pool();
    if (thread == nullptr)
        return nullptr;
    take_identity(*thread, os::thread_id());
    // Set first, since pthread_setspecific can call a malloc that the host is timing.
    own_state = thread;
    const os::KeepErrno errno_kept;
    if (pthread_setspecific(exit_key, thread) == 0)
        return thread;
    os::health.failures.add_fetch(1);
    own_state = &no_thread;
    return_to_pool(*thread);
    return nullptr;
}

Thread *thread_with_open_calls() {
    return set_aside == nullptr ? current_thread() : this_thread();
}

Thread *first_thread() {
    return all_threads.load_acquire(); // pairs with take_from_pool
}

void watch_thread_exits(AbandonCalls *abandon_calls) {
    abandon_calls_at_exit = abandon_calls;
    if (pthread_key_create(&exit_key, on_thread_exit) == 0)
        has_exit_key.store_release(true);
    else
        os::health.failures.add_fetch(1);
}

Thread *set_own_thread_aside() {
    if (own_state != &no_thread)
        set_aside = own_state;
    own_state = &no_thread;
    return set_aside;
}

void restart_threads(Thread *heir, uint32_t heirs_id) {
    free_threads = nullptr;
    for (Thread *thread = first_thread(); thread != nullptr; thread = thread->next) {
        thread->cells = {};
        thread->failed_cells = {};
        thread->last_latency_cell = &no_latency_cell;
        thread->latency_cells = {};
        thread->tallies = {};
        thread->first_latency_cell.store_relaxed(nullptr);
        if (thread == heir) {
            take_identity(*thread, heirs_id);
            thread->tree.keep_only_open_scopes();
            thread->watches.forget_scopes(thread->tree.innermost());
        } else {
            // The fork may have caught that thread in the middle of a change, so its tree is
            // dropped whole.
            thread->tree.clear();
            return_to_pool(*thread);
        }
    }
}

} // namespace latmet::store
