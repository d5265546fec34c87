#include "store/slow_calls.hpp"

#include "os/record_ring.hpp"
#include "store/row.hpp"

namespace latmet::store {
namespace {

// Only calls with unusually long stacks fill this before there are max_listed_slow_calls of them.
constexpr size_t capacity = stats::max_listed_slow_calls * 2048;

constinit os::Lock slow_calls_lock;
constinit os::RecordRing<capacity / 64, capacity> slow_calls;
constinit os::Atomic<size_t> slow_call_count;

void forget_oldest() {
    slow_calls.pop(nullptr);
    slow_call_count.sub_fetch(1);
}

} // namespace

stats::SlowCall KeptSlowCall::without_secrets() const {
    stats::SlowCall call = *this;
    if (enclosing_row != nullptr && !enclosing_row->shows_labels.load_relaxed())
        call.in = {};
    if (holder_label_row != nullptr && !holder_label_row->shows_labels.load_relaxed())
        call.holder_label = {};
    row->hide_secrets_of(call);
    return call;
}

void remember_slow_call(const KeptSlowCall &call) {
    const os::LockGuard guard(slow_calls_lock);
    if (slow_call_count.load_relaxed() == stats::max_listed_slow_calls)
        forget_oldest();
    while (!slow_calls.push(call)) {
        if (slow_call_count.load_relaxed() == 0)
            return;
        forget_oldest();
    }
    slow_call_count.add_fetch(1);
}

bool read_slow_calls(Slice<const stats::SlowCall> &calls, Allocator allocator) {
    if (slow_call_count.load_relaxed() == 0)
        return true;
    // The memory is taken first, so that a slow call never waits for this thread's mmap.
    char *bytes = allocator.reserve<char>(capacity);
    Slice<stats::SlowCall> shown{allocator.reserve<stats::SlowCall>(stats::max_listed_slow_calls)};
    if (bytes == nullptr || shown.data == nullptr)
        return false;
    {
        const os::LockGuard guard(slow_calls_lock);
        slow_calls.copy_all(bytes);
        shown.size = slow_call_count.load_relaxed();
    }
    for (stats::SlowCall &call : shown)
        new (&call) stats::SlowCall(stats::unpack<KeptSlowCall>(bytes).without_secrets());
    calls = shown;
    return true;
}

void forget_slow_calls() {
    slow_calls.clear();
    slow_call_count.store_relaxed(0);
}

} // namespace latmet::store
