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

// It follows no pointer to a scope, since in a fork child that may lead nowhere.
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
