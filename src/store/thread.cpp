#include "store/thread.hpp"

#include "log/sink.hpp"
#include "os/health.hpp"
#include "os/threads.hpp"
#include "store/first_call.hpp"

namespace latmet::store {
namespace {

// libc goes round a thread's exit handlers several times, and calls `free` after that. The host may
// time any of it. A thread keeps its state through the first round, and gets none again once it
// has given that back, since there may be no later round in which to return it.
constexpr uint8_t last_exit_round = 2;

constinit os::Lock pool_lock;
constinit os::Atomic<Thread *> all_threads;
constinit Thread *free_threads;
constinit pthread_key_t exit_key;
constinit os::Atomic<bool> has_exit_key;
constinit thread_local uint8_t exit_round;

void discard_open_calls(Thread &thread) {
    thread.discard_scopes_inside(thread.outside);
    for (Lane *lane = thread.first_lane.get(); lane != nullptr; lane = lane->next_in_thread)
        lane->call.close();
}

void return_to_pool(Thread &thread) {
    discard_open_calls(thread);
    const os::Hold hold(pool_lock);
    thread.next_free = free_threads;
    free_threads = &thread;
}

Thread *take_from_pool() {
    const os::Hold hold(pool_lock);
    Thread *thread = free_threads;
    if (thread != nullptr) {
        free_threads = thread->next_free;
        return thread;
    }
    thread = os::lasting_memory.make<Thread>(os::Need::structure);
    if (thread != nullptr) {
        thread->next = all_threads.get();
        all_threads.release(thread); // pairs with first_thread
    }
    return thread;
}

void on_thread_exit(void *thread) {
    log::let_go_of_sink();
    discard_open_calls(*static_cast<Thread *>(thread));
    if (++exit_round < last_exit_round && pthread_setspecific(exit_key, thread) == 0)
        return;
    current_thread = nullptr;
    return_to_pool(*static_cast<Thread *>(thread));
}

void take_identity(Thread &thread) {
    thread.id = os::thread_id();
    thread.usage_expiry_ns = 0;
}

} // namespace

void Thread::discard_scopes_inside(Frame &frame) {
    for (Frame *inner = frame.inner.get(); inner != nullptr && inner->call.is_open();
         inner = inner->inner.get())
        inner->call.close();
    innermost = &frame;
}

Thread *attach_thread() {
    begin_timing();
    // A logger called just now may have attached it.
    if (current_thread != nullptr)
        return current_thread;
    if (exit_round != 0 || !has_exit_key.acquire()) // pairs with watch_thread_exits
        return nullptr;
    Thread *thread = take_from_pool();
    if (thread == nullptr)
        return nullptr;
    take_identity(*thread);
    // Set first, since pthread_setspecific can call a malloc that the host is timing.
    current_thread = thread;
    const os::KeepErrno errno_kept;
    if (pthread_setspecific(exit_key, thread) == 0)
        return thread;
    os::health.failures.add(1);
    current_thread = nullptr;
    return_to_pool(*thread);
    return nullptr;
}

Thread *first_thread() {
    return all_threads.acquire(); // pairs with take_from_pool
}

void watch_thread_exits() {
    if (pthread_key_create(&exit_key, on_thread_exit) == 0)
        has_exit_key.release(true);
    else
        os::health.failures.add(1);
}

void restart_threads() {
    free_threads = nullptr;
    for (Thread *thread = first_thread(); thread != nullptr; thread = thread->next) {
        thread->cells = {};
        thread->lanes = {};
        thread->tallies = {};
        thread->first_lane.set(nullptr);
        if (thread != current_thread) {
            // It may have stopped anywhere, so no frame is taken on trust.
            for (Frame *frame = thread->outside.inner.get(); frame != nullptr;
                 frame = frame->inner.get())
                frame->call.close();
            return_to_pool(*thread);
            continue;
        }
        take_identity(*thread);
        for (Frame *frame = thread->innermost; frame != nullptr; frame = frame->outer)
            frame->call.thread.set(thread->id);
    }
}

} // namespace latmet::store
