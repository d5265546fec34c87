#include "store/watches.hpp"

namespace latmet::store {

Watch *Watches::make_room() {
    if (top_->inner.load_as_writer() == nullptr) {
        if (auto *watch = os::lasting_memory.make<Watch>(os::Need::structure)) {
            watch->outer = top_;
            watch->depth = top_->depth + 1;
            top_->inner.store_release(watch); // pairs with first, and for_each_nested_call
        }
    }
    return top_->inner.load_as_writer();
}

Watch *Watches::find(uintptr_t variable) const {
    for (Watch *watch = top_; watch != &outside_; watch = watch->outer) {
        if (watch->position.variable == variable && watch->call.is_open())
            return watch;
    }
    return nullptr;
}

const Watch *Watches::find_closed(uintptr_t variable, uint64_t start_ns) const {
    const Watch *watch = first();
    while (watch != nullptr && (watch->position.variable != variable ||
                                watch->call.start_ns.load_as_writer() != start_ns))
        watch = watch->inner.load_as_writer();
    return watch;
}

// This does not touch the watches' scopes, since in a fork child those may have been unmapped.
void Watches::close_all() {
    for (Watch *watch = first(); watch != nullptr; watch = watch->inner.load_as_writer())
        watch->call.close();
    top_ = &outside_;
}

void Watches::forget_scopes(Node &stand_in) {
    for (Watch *watch = first(); watch != nullptr; watch = watch->inner.load_as_writer()) {
        watch->scope = &stand_in;
        watch->scopes_stack = stand_in.position.stack;
    }
}

} // namespace latmet::store
