#include "service/worst_calls.hpp"

#include "os/time.hpp"
#include "stats/arithmetic.hpp"

namespace latmet::service {
namespace {

using Calls = Slice<const stats::SlowCall *>;

constexpr size_t calls_in_an_interval = 4;

bool ended_before(const stats::SlowCall *a, const stats::SlowCall *b) {
    return stats::ListedCalls<stats::Viewed>::before(*a, *b);
}

// The second at which the call's interval of history begins, or 0 if history has ended there.
uint64_t interval_of(const stats::SlowCall &call, uint64_t now) {
    const auto ended = static_cast<uint64_t>(greater<int64_t>(stats::ended_ms(call), 0)) / 1000;
    const uint64_t age = saturating_subtract(now, ended);
    return age > history_seconds ? 0 : ended / spacing_at(age) * spacing_at(age);
}

// Sorts the calls by their ends, and leaves each once.
void put_in_order(Calls &calls) {
    stats::sort(calls, ended_before);
    size_t size = 0;
    for (const stats::SlowCall *call : calls) {
        if (size == 0 || ended_before(calls[size - 1], call))
            calls[size++] = call;
    }
    calls.size = size;
}

// `calls` are in order, and stay so.
void keep_longest(Calls &calls) {
    const uint64_t now = os::wall_ns() / second;
    size_t size = 0;
    size_t first_of_interval = 0;
    for (const stats::SlowCall *call : calls) {
        const uint64_t interval = interval_of(*call, now);
        if (interval == 0)
            continue;
        if (size != 0 && interval != interval_of(*calls[size - 1], now))
            first_of_interval = size;
        calls[size++] = call;
        if (size - first_of_interval <= calls_in_an_interval)
            continue;
        size_t shortest = first_of_interval;
        for (size_t i = shortest; i < size; i++)
            shortest = calls[i]->ns <= calls[shortest]->ns ? i : shortest;
        for (size--; shortest < size; shortest++)
            calls[shortest] = calls[shortest + 1];
    }
    calls.size = size;
}

} // namespace

Text add_worst_calls(const ServiceDirectory &service, Slice<const stats::SlowCall> calls,
                     uint64_t history_bytes, Allocator allocator) {
    if (calls.empty())
        return {};
    Text old_bytes;
    Figures old;
    int error = service.read(worst_calls_file, old_bytes, allocator);
    if (error == 0)
        error = decode(old_bytes, old, allocator, allocator);
    if (error == -EBADMSG)
        old.snapshot.slow_calls = {};
    else if (error != 0 && error != -ENOENT)
        return {};

    const size_t room = old.snapshot.slow_calls.size + calls.size;
    Calls all{allocator.reserve<const stats::SlowCall *>(room), 0};
    auto *kept = allocator.reserve<stats::SlowCall>(room);
    if (all.data == nullptr || kept == nullptr)
        return {};
    for (const stats::SlowCall &call : old.snapshot.slow_calls)
        all[all.size++] = &call;
    for (const stats::SlowCall &call : calls)
        all[all.size++] = &call;
    put_in_order(all);
    keep_longest(all);
    for (size_t i = 0; i < all.size; i++)
        new (kept + i) stats::SlowCall(*all[i]);

    // While the file is too large, it gives up the oldest quarter of its calls.
    Figures worst;
    for (size_t size = all.size;; size = size * 3 / 4) {
        worst.snapshot.slow_calls = {kept + all.size - size, size};
        const Text bytes = encode(worst, allocator);
        if (bytes.size <= bytes_for_worst_calls(history_bytes) || size == 0)
            return bytes != old_bytes ? bytes : Text();
    }
}

} // namespace latmet::service
