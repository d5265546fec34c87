#include "stacks/unwinder.hpp"

#include "os/files.hpp"
#include "os/memory.hpp"
#include "os/thread_facts.hpp"
#include "os/threads.hpp"
#include "stacks/libdw.hpp"
#include "stacks/state.hpp"

namespace latmet::stacks {
namespace {

// The demangler takes about 100 bytes of stack for each byte of a name, and then recurses.
constexpr size_t unwinder_stack_size = size_t{512} * 1024;
// After this long, the code that a copy points to may have been unloaded.
constexpr uint64_t stale_after_ns = second;

// It is used as it comes from the kernel, zeroed, so that only the pages in use are resident.
struct Workspace {
    Slot slots[slot_count];
};

// A thread that was told to stop may be stuck in malloc. If it is wanted again before it has seen
// that, it stays, so that there are never two.
struct Life {
    enum : uint8_t { none, running, stopping };
};

constinit os::Atomic<Workspace *> workspace;
constinit os::Atomic<os::Chunk *> workspace_memory;
constinit os::Atomic<uint8_t> unwinder_life;
constinit os::Atomic<uint64_t> unwinding_since_ns; // 0 between stacks
constinit os::Event wake_unwinder;
constinit os::Lock unwinder_handle_lock;
constinit os::BackgroundThread unwinder_handle;

Slot *first_queued_slot() {
    Workspace *space = workspace.load_acquire(); // pairs with slots
    Slot *first = nullptr;
    for (size_t i = 0; space != nullptr && i < slot_count; i++) {
        Slot &slot = space->slots[i];
        // Acquire: pairs with queue_for_unwinding.
        if (slot.state.load_acquire() == Slot::queued &&
            (first == nullptr || slot.order.load_relaxed() < first->order.load_relaxed()))
            first = &slot;
    }
    return first;
}

void unwind_slot(Slot &slot) {
    const uint64_t now_ns = os::monotonic_ns();
    unwinding_since_ns.store_relaxed(now_ns);
    slot.is_stale = now_ns - slot.capture.taken_ns > stale_after_ns || !may_make_calls_of(Mode::on);
    slot.stack = slot.is_stale ? Stack() : unwind(slot.capture);
    unwinding_since_ns.store_relaxed(0);
    slot.state.store_release(Slot::unwound); // pairs with the Round's load
    slot_progress.signal();
}

constinit os::Atomic<uint32_t> unwinder_id;

void *run_unwinder(void * /*nothing*/) {
    unwinder_id.store_relaxed(os::thread_id());
    os::name_this_thread("latmet-stack");
    os::detach_descriptors();
    // A thread's first use of a library's thread-local variables takes a lock that dlopen holds. It
    // comes now, before the host can be stuck there.
    libdw.elf_errno();
    libdw.dwfl_errno();
    for (;;) {
        const uint32_t ticket = wake_unwinder.ticket();
        if (unwinder_life.load_seq_cst() == Life::stopping) {
            end_session();
            if (unwinder_life.compare_exchange(Life::stopping, Life::none))
                return nullptr;
        } else if (Slot *slot = first_queued_slot()) {
            unwind_slot(*slot);
        } else {
            wake_unwinder.wait(ticket, expire_session());
        }
    }
}

} // namespace

Slice<Slot> slots() {
    if (workspace.load_relaxed() == nullptr) {
        os::Scratch memory;
        auto *space = memory.allocator().reserve<Workspace>(1);
        if (space == nullptr)
            return {};
        workspace_memory.store_relaxed(memory.keep());
        workspace.store_release(space);
    }
    return {workspace.load_relaxed()->slots, slot_count};
}

void queue_for_unwinding(Slot &slot) {
    slot.state.store_release(Slot::queued);
    wake_unwinder.signal();
}

bool has_unwinder() {
    return unwinder_life.load_relaxed() == Life::running;
}

bool is_unwinder_stuck() {
    const uint64_t since_ns = unwinding_since_ns.load_relaxed();
    return since_ns != 0 && os::monotonic_ns() - since_ns > stale_after_ns;
}

void start_unwinder() {
    if (mode_in_force() == Mode::off || has_unwinder() || os::forked_unannounced() ||
        unwinder_life.compare_exchange(Life::stopping, Life::running) ||
        !may_make_calls_of(Mode::on) || !unwinder_life.compare_exchange(Life::none, Life::running))
        return;
    const os::LockGuard guard(unwinder_handle_lock);
    unwinder_handle.finish(0);
    if (unwinder_handle.start(run_unwinder, nullptr, unwinder_stack_size) != 0) {
        unwinder_life.exchange(Life::none);
        note_obstacle(Obstacle::no_resources);
    }
}

// The deadline may be `never`, but a stuck unwinder must not hold up an exit.
void stop_unwinder(uint64_t deadline_ns) {
    constexpr uint64_t patience_ns = 200 * millisecond;
    if (!has_unwinder() || os::forked_unannounced() ||
        !unwinder_life.compare_exchange(Life::running, Life::stopping))
        return;
    wake_unwinder.signal();
    const os::TryLockGuard guard(unwinder_handle_lock);
    if (guard.is_held())
        unwinder_handle.finish(
            is_unwinder_stuck() ? 0 : lesser(deadline_ns, os::monotonic_ns() + patience_ns));
}

uint64_t unwinder_cpu_ns() {
    const uint32_t id = has_unwinder() ? unwinder_id.load_relaxed() : 0;
    uint64_t ns = 0;
    return id != 0 && os::read_cpu_time(id, ns) ? ns : 0;
}

uint32_t unwinder_count() {
    return unwinder_life.load_relaxed() != Life::none ? 1 : 0;
}

// The parent's unwinder may have been half way through any change to the workspace.
void forget_unwinder() {
    if (workspace.exchange(nullptr) != nullptr)
        os::Scratch::free(workspace_memory.exchange(nullptr));
    unwinder_life.store_relaxed(Life::none);
    forget_session();
    unwinding_since_ns.store_relaxed(0);
    unwinder_handle = {};
}

} // namespace latmet::stacks
