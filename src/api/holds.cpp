// The entry points that declare a hold on a resource.
#include "store/holds.hpp"

#include "latmet/latmet.h"
#include "runtime/start.hpp"

using namespace latmet;

namespace {

[[gnu::cold, gnu::noinline]] void begin_unusual_hold(uintptr_t resource, store::Hold hold) {
    if (store::own_holds == &store::no_holds)
        runtime::install_handlers();
    store::begin_any_hold(resource, hold);
}

[[gnu::always_inline]] inline void begin_hold(const volatile void *resource, store::Hold hold) {
    const auto address = reinterpret_cast<uintptr_t>(resource);
    if (!store::own_holds->push(address, hold)) [[unlikely]]
        begin_unusual_hold(address, hold);
}

} // namespace

void latmet_hold_begin(const volatile void *resource) {
    begin_hold(resource, store::Hold::plain);
}

void latmet_hold_exclusive_(const volatile void *resource) {
    begin_hold(resource, store::Hold::exclusive);
}

void latmet_hold_end(const volatile void *resource) {
    const auto address = reinterpret_cast<uintptr_t>(resource);
    if (!store::own_holds->pop(address)) [[unlikely]]
        store::end_any_hold(address);
}
