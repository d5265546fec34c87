#include "store/span_slots.hpp"

#include "os/health.hpp"
#include "os/time.hpp"

namespace latmet::store {
namespace {

constexpr uint32_t block_size = 16;

struct Block {
    SpanSlot slots[block_size];
};

constinit os::Lock adding;
constinit os::Atomic<Block *> blocks[max_span_slots / block_size];
constinit os::Atomic<uint32_t> slot_count;

// The stack of free slots. The low half is the top slot's number. The high half counts changes, so
// that compare_exchange fails if that slot was taken and returned meanwhile (the ABA problem).
constinit os::Atomic<uint64_t> stack_top;

SpanSlot *slot_on(uint64_t top) {
    const auto number = static_cast<uint32_t>(top);
    return number != 0 ? &span_slot(number) : nullptr;
}

uint64_t top_after(uint64_t top, const SpanSlot *slot) {
    return ((top >> 32) + 1) << 32 | (slot != nullptr ? slot->number : 0);
}

SpanSlot *add_slot() {
    if (span_slot_count() == max_span_slots)
        return nullptr;
    const os::LockGuard guard(adding);
    const uint32_t count = slot_count.load_relaxed();
    if (count == max_span_slots)
        return nullptr;
    os::Atomic<Block *> &block = blocks[count / block_size];
    if (block.load_relaxed() == nullptr)
        block.store_release(os::lasting_memory.make<Block>(os::Need::detail));
    if (block.load_relaxed() == nullptr)
        return nullptr;
    SpanSlot &slot = span_slot(count + 1);
    slot.number = count + 1;
    slot_count.store_release(slot.number); // pairs with span_slot_count
    return &slot;
}

SpanSlot *pop_or_add_slot() {
    for (;;) {
        const uint64_t top = stack_top.load_acquire(); // pairs with return_shared_slot
        SpanSlot *slot = slot_on(top);
        if (slot == nullptr)
            return add_slot();
        // This pairs with the stores in return_slot and return_shared_slot. If another thread has
        // taken the slot meanwhile, `next` may be any slot, but then compare_exchange fails.
        const SpanSlot *next = slot->next_spare.load_acquire();
        if (stack_top.compare_exchange(top, top_after(top, next)))
            return slot;
    }
}

} // namespace

bool SpanSlot::wait_for_stages() const {
    const auto is_free = [&] { return !stages_are_locked.load_seq_cst(); };
    if (is_free() || os::poll_until(os::monotonic_ns() + second, is_free))
        return true;
    os::health.misuse.add_fetch(1);
    return false;
}

SpanSlot *take_shared_slot() {
    SpanSlot *slot = pop_or_add_slot();
    if (slot == nullptr || !slot->is_being_marked())
        return slot;
    SpanSlot *other = take_shared_slot();
    return_shared_slot(*slot);
    return other;
}

void return_shared_slot(SpanSlot &slot) {
    for (;;) {
        const uint64_t top = stack_top.load_acquire(); // pairs with compare_exchange on it
        slot.next_spare.store_release(slot_on(top));   // pairs with pop_or_add_slot
        if (stack_top.compare_exchange(top, top_after(top, &slot)))
            return;
    }
}

uint32_t span_slot_count() {
    return slot_count.load_acquire(); // pairs with add_slot
}

SpanSlot &span_slot(uint32_t number) {
    return blocks[(number - 1) / block_size].load_relaxed()->slots[(number - 1) % block_size];
}

void keep_spans_of_thread(uint32_t id_in_parent, uint32_t id_in_child) {
    for (uint32_t number = 1; number <= span_slot_count(); number++) {
        SpanSlot &slot = span_slot(number);
        if (slot.stages_are_locked.load_relaxed()) // by a thread that the child does not have
            slot.unlock_stages();
        if (slot.call.is_open() && slot.thread.load_relaxed() == id_in_parent)
            slot.thread.store_relaxed(id_in_child);
        else if (slot.call.is_open())
            slot.call.row.store_relaxed(nullptr);
    }
}

} // namespace latmet::store
