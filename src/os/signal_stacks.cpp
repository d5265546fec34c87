#include "os/signal_stacks.hpp"

#include "os/memory.hpp"
#include "os/threads.hpp"

#include <sys/auxv.h>
#include <sys/mman.h>

namespace latmet::os {
namespace {

// The host's own handlers with SA_ONSTACK will run on it too. Only the pages in use are resident.
constexpr size_t signal_stack_size = size_t{64} * 1024;

// The list of these only grows. A new thread takes over the record, and the memory, of an old one.
struct SignalStack {
    Atomic<bool> is_taken{true};
    Atomic<uint32_t> thread; // 0 until the thread may be signalled
    void *memory = nullptr;
    SignalStack *next = nullptr;
};

constinit Atomic<SignalStack *> signal_stacks;
constinit thread_local SignalStack *own_signal_stack;
constinit Lock signal_stack_key_lock;
constinit pthread_key_t signal_stack_key;
constinit bool has_signal_stack_key;

// The kernel's frame holds every register, so its size depends on the processor. There must be
// room for two, since the thread may be in a handler of the host's.
size_t least_signal_stack_size() {
    constexpr unsigned long at_minsigstksz = 51;
    constexpr size_t for_handler = 3072;
    return 2 * (greater<size_t>(getauxval(at_minsigstksz), 5120) + for_handler);
}

// With a guard page below.
void *map_signal_stack() {
    const size_t page = getauxval(AT_PAGESZ);
    void *guard =
        mmap(nullptr, page + signal_stack_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (guard == MAP_FAILED)
        return nullptr;
    void *stack = static_cast<char *>(guard) + page;
    if (mprotect(stack, signal_stack_size, PROT_READ | PROT_WRITE) == 0)
        return stack;
    munmap(guard, page + signal_stack_size);
    return nullptr;
}

SignalStack *take_signal_stack() {
    for (SignalStack *each = signal_stacks.load_acquire(); each != nullptr; each = each->next) {
        if (!each->is_taken.load_relaxed() && each->is_taken.compare_exchange(false, true))
            return each;
    }
    auto *added = lasting_memory.make<SignalStack>(Need::detail);
    if (added == nullptr)
        return nullptr;
    do
        added->next = signal_stacks.load_acquire();
    while (!signal_stacks.compare_exchange(added->next, added));
    return added;
}

void give_signal_stack_back(void *record) {
    const KeepErrno errno_kept;
    auto &stack = *static_cast<SignalStack *>(record);
    stack.thread.store_relaxed(0);
    own_signal_stack = nullptr;
    stack_t current{};
    stack_t none{};
    none.ss_flags = SS_DISABLE;
    // If the thread may still run on the memory, no other thread must get it.
    if (stack.memory != nullptr &&
        (sigaltstack(nullptr, &current) != 0 ||
         (current.ss_sp == stack.memory && sigaltstack(&none, nullptr) != 0)))
        stack.memory = nullptr;
    stack.is_taken.store_release(false); // pairs with take_signal_stack
}

bool make_signal_stack_key() {
    const LockGuard guard(signal_stack_key_lock);
    if (!has_signal_stack_key)
        has_signal_stack_key = pthread_key_create(&signal_stack_key, give_signal_stack_back) == 0;
    return has_signal_stack_key;
}

bool install_signal_stack(SignalStack &stack) {
    stack_t current{};
    if (sigaltstack(nullptr, &current) != 0)
        return false;
    if ((current.ss_flags & SS_DISABLE) == 0)
        return current.ss_size >= least_signal_stack_size();
    if (stack.memory == nullptr)
        stack.memory = map_signal_stack();
    stack_t ours{};
    ours.ss_sp = stack.memory;
    ours.ss_size = signal_stack_size;
    return stack.memory != nullptr && sigaltstack(&ours, nullptr) == 0;
}

} // namespace

void provide_signal_stack() {
    const KeepErrno errno_kept;
    SignalStack *stack = make_signal_stack_key() ? take_signal_stack() : nullptr;
    if (stack == nullptr)
        return;
    if (pthread_setspecific(signal_stack_key, stack) != 0)
        return stack->is_taken.store_release(false);
    own_signal_stack = stack;
    if (install_signal_stack(*stack))
        stack->thread.store_relaxed(thread_id());
}

bool has_signal_stack(uint32_t thread) {
    const SignalStack *each = signal_stacks.load_acquire(); // pairs with take_signal_stack
    while (each != nullptr && each->thread.load_relaxed() != thread)
        each = each->next;
    return each != nullptr;
}

void keep_only_own_signal_stack() {
    for (SignalStack *each = signal_stacks.load_acquire(); each != nullptr; each = each->next) {
        const bool is_own = each == own_signal_stack;
        each->thread.store_relaxed(is_own && each->thread.load_relaxed() != 0 ? thread_id() : 0);
        each->is_taken.store_relaxed(is_own);
    }
}

} // namespace latmet::os
