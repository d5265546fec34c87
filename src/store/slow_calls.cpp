#include "store/slow_calls.hpp"

#include "store/row.hpp"

namespace latmet::store {
namespace {

constexpr size_t capacity = stats::max_listed_slow_calls;

constinit os::Lock lock;
constinit SlowCall ring[capacity];
constinit uint64_t remembered;

} // namespace

void remember_slow_call(const SlowCall &call) {
    const os::Hold hold(lock);
    ring[remembered++ % capacity] = call;
}

bool read_slow_calls(Slice<const stats::SlowCall> &calls, Allocator allocator) {
    // Allocated first, so that a slow call never waits for mmap.
    auto *labels = allocator.make<Label>(capacity);
    auto *copies = allocator.make<stats::SlowCall>(capacity);
    if (labels == nullptr || copies == nullptr)
        return false;
    const os::Hold hold(lock);
    const auto count = static_cast<size_t>(lesser<uint64_t>(remembered, capacity));
    for (size_t i = 0; i < count; i++) {
        const SlowCall &call = ring[(remembered - count + i) % capacity];
        labels[i] = call.label;
        copies[i] = {call.row->path, labels[i].text(), call.thread, call.ns,
                     static_cast<int64_t>(call.began_wall_ns / millisecond)};
    }
    calls = {copies, count};
    return true;
}

void forget_slow_calls() {
    remembered = 0;
}

} // namespace latmet::store
