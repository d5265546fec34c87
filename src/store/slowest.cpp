#include "store/slowest.hpp"

#include "store/bounds.hpp"

namespace latmet::store {

bool Slowest::grow(size_t most) {
    const size_t capacity = lesser(most, greater<size_t>(8, 4 * capacity_));
    auto *entries =
        static_cast<Entry *>(os::run_memory.allocate(capacity * sizeof(Entry), os::Need::detail));
    if (entries == nullptr) {
        note_bound(stats::Bound::memory);
        return false;
    }
    for (size_t i = 0; i < size_; i++)
        entries[i] = entries_[i];
    entries_ = entries;
    capacity_ = capacity;
    return true;
}

void Slowest::add(uint64_t ns, const Label &label, size_t most) {
    if (size_ < most && (size_ < capacity_ || grow(most)))
        size_++;
    else if (size_ == 0 || ns <= entries_[size_ - 1].ns)
        return;
    size_t place = size_ - 1;
    for (; place > 0 && entries_[place - 1].ns < ns; place--)
        entries_[place] = entries_[place - 1];
    entries_[place] = {ns, label};
}

uint64_t Slowest::least_ns(size_t most) const {
    if (size_ < most)
        return 0;
    return size_ == 0 ? never : saturating_add(entries_[size_ - 1].ns, 1);
}

} // namespace latmet::store
