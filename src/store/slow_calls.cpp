#include "store/slow_calls.hpp"

#include "os/record_ring.hpp"
#include "stats/call_ranks.hpp"
#include "store/row.hpp"

namespace latmet::store {
namespace {

// Only calls with unusually long stacks fill this before there are max_listed_slow_calls of them.
constexpr size_t capacity = stats::max_listed_slow_calls * 2048;

constinit os::Lock slow_calls_lock;
constinit os::RecordRing<capacity / 64, capacity> slow_calls;
constinit os::Atomic<size_t> slow_call_count;
// For each call in the ring, oldest first: its rank, and the bytes that it takes there.
constinit stats::CallRank call_ranks[stats::max_listed_slow_calls];
constinit uint32_t call_sizes[stats::max_listed_slow_calls];

void drop_a_call() {
    const size_t count = slow_call_count.sub_fetch(1);
    const size_t dropped = count >= stats::max_worst_calls ? stats::call_to_drop(call_ranks) : 0;
    size_t offset = 0;
    for (size_t i = 0; i < dropped; i++)
        offset += call_sizes[i];
    slow_calls.erase(offset);
    const size_t later = count - dropped;
    memmove(call_ranks + dropped, call_ranks + dropped + 1, later * sizeof call_ranks[0]);
    memmove(call_sizes + dropped, call_sizes + dropped + 1, later * sizeof call_sizes[0]);
}

// The memory is taken with no lock held, so that a slow call never waits for this thread's mmap.
// Returns null if there is none.
char *copy_slow_calls(size_t &count, Allocator allocator) {
    char *bytes = nullptr;
    for (size_t room = 0;;) {
        {
            const os::LockGuard guard(slow_calls_lock);
            if (bytes != nullptr && slow_calls.used() <= room) {
                slow_calls.copy_all(bytes);
                count = slow_call_count.load_relaxed();
                return bytes;
            }
            // The margin is for the calls that come meanwhile.
            room = slow_calls.used() + slow_calls.used() / 4 + 1024;
        }
        if ((bytes = allocator.reserve<char>(room)) == nullptr)
            return nullptr;
    }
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
        drop_a_call();
    size_t size = 0;
    while ((size = slow_calls.push(call)) == 0) {
        if (slow_call_count.load_relaxed() == 0)
            return;
        drop_a_call();
    }
    const size_t position = slow_call_count.add_fetch(1) - 1;
    call_ranks[position] = stats::rank_of(call);
    call_sizes[position] = static_cast<uint32_t>(size);
}

bool read_slow_calls(Slice<const stats::SlowCall> &calls, Allocator allocator) {
    if (slow_call_count.load_relaxed() == 0)
        return true;
    Slice<stats::SlowCall> shown;
    char *bytes = copy_slow_calls(shown.size, allocator);
    if (bytes == nullptr ||
        (shown.data = allocator.reserve<stats::SlowCall>(shown.size)) == nullptr)
        return false;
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
