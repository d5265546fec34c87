#include "store/label.hpp"

#include "store/bounds.hpp"

namespace latmet::store {

bool SharedLabel::write(const Label &label, os::Arena &arena) {
    if (label.size_ == 0) {
        clear();
        return true;
    }
    if (room_.load_relaxed() == nullptr)
        room_.store_relaxed(arena.make<Room>(os::Need::detail));
    Room *room = room_.load_relaxed();
    if (room == nullptr) {
        note_bound(stats::Bound::memory);
        return false;
    }
    const uint32_t empty = next_state();
    state_.store_relaxed(empty);
    for (size_t offset = 0; offset < label.size_; offset += word_size) {
        uint64_t word = 0;
        memcpy(&word, label.bytes_ + offset, lesser(word_size, Label::longest - offset));
        // This pairs with the load of the word in `read`. A reader that sees the new word also sees
        // that the state has changed, and discards what it read.
        room->words[offset / word_size].store_release(word);
    }
    state_.store_release(empty + label.size_); // pairs with the first load in read
    return true;
}

Label SharedLabel::read() const {
    Label label;
    const uint32_t state = state_.load_acquire(); // pairs with the last store in `write`
    const size_t size = state % state_step;
    for (size_t offset = 0; offset < size; offset += word_size) {
        const uint64_t word = room_.load_relaxed()->words[offset / word_size].load_acquire();
        memcpy(label.bytes_ + offset, &word, lesser(word_size, Label::longest - offset));
    }
    label.size_ = static_cast<uint8_t>(state_.load_relaxed() == state ? size : 0);
    return label;
}

} // namespace latmet::store
