#include "store/slow_calls.hpp"

#include "store/row.hpp"

namespace latmet::store {
namespace {

constexpr size_t slow_calls_kept = stats::max_listed_slow_calls;

constinit os::Lock slow_calls_lock;
// Bytes, so that it takes no room in the library's file, nor in memory until it is used.
constinit char ring[slow_calls_kept][sizeof(SlowCall)];
constinit os::Atomic<uint64_t> remembered;

} // namespace

stats::SlowCall SlowCall::view() const {
    stats::SlowCall call = figures;
    call.label = label.text();
    call.in = call.label.empty() && outer_row != nullptr && outer_row->shows_labels.load_relaxed()
                  ? outer_label.text()
                  : Text();
    call.steps = {steps, step_count};
    waiting.describe(call);
    row->hide_secrets_of(call);
    return call;
}

void remember_slow_call(const SlowCall &call) {
    const os::LockGuard guard(slow_calls_lock);
    memcpy(ring[remembered.load_relaxed() % slow_calls_kept], &call, sizeof call);
    remembered.add_as_writer();
}

bool read_slow_calls(Slice<const stats::SlowCall> &calls, Allocator allocator) {
    // Allocated first, so that a slow call never waits for mmap.
    const auto count =
        static_cast<size_t>(lesser<uint64_t>(remembered.load_relaxed(), slow_calls_kept));
    auto *copies = allocator.make<SlowCall>(count);
    auto *views = allocator.make<stats::SlowCall>(count);
    if (copies == nullptr || views == nullptr)
        return false;
    const os::LockGuard guard(slow_calls_lock);
    for (size_t i = 0; i < count; i++) {
        memcpy(static_cast<void *>(&copies[i]),
               ring[(remembered.load_relaxed() - count + i) % slow_calls_kept], sizeof(SlowCall));
        views[i] = copies[i].view();
    }
    calls = {views, count};
    return true;
}

void forget_slow_calls() {
    remembered.store_relaxed(0);
}

} // namespace latmet::store
