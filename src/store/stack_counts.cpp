#include "store/stack_counts.hpp"

namespace latmet::store {

bool StackCounts::reserve(size_t count, Allocator allocator) {
    entries_ = {allocator.reserve<Entry>(count), 0};
    return entries_.data != nullptr;
}

void StackCounts::add(const Entry &entry) {
    for (Entry &each : entries_) {
        if (each.call_start_ns == entry.call_start_ns && each.stack == entry.stack) {
            each.count += entry.count;
            return;
        }
    }
    if (entries_.size >= max_entries)
        forget_rarest();
    new (&entries_[entries_.size++]) Entry(entry);
}

void StackCounts::forget_rarest() {
    Entry *rarest = nullptr;
    for (Entry &each : entries_) {
        if (!each.stack.empty() && (rarest == nullptr || each.count < rarest->count))
            rarest = &each;
    }
    if (rarest == nullptr)
        return;
    const Entry unnamed{rarest->call_start_ns, rarest->count, {}};
    for (entries_.size--; rarest != entries_.end(); rarest++)
        rarest[0] = rarest[1];
    add(unnamed);
}

StackCounts::Commonest StackCounts::commonest_since(uint64_t start_ns) const {
    Commonest commonest;
    for (const Entry &candidate : entries_) {
        if (candidate.call_start_ns < start_ns)
            continue;
        commonest.observations += candidate.count;
        uint64_t seen = 0;
        for (const Entry &each : entries_)
            seen +=
                each.call_start_ns >= start_ns && each.stack == candidate.stack ? each.count : 0;
        if (!candidate.stack.empty() && seen >= commonest.seen) {
            commonest.stack = candidate.stack;
            commonest.seen = seen;
        }
    }
    return commonest;
}

} // namespace latmet::store
