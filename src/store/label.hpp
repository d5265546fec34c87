#pragma once

#include "format/utf8.hpp"
#include "os/memory.hpp"

namespace latmet::store {

// Valid UTF-8 of at most 255 bytes, which ends in "..." if it was cut. An empty one is no label.
class Label {
public:
    static constexpr size_t longest = 255;

    constexpr Label() = default;
    // In both, `text` may be null. They read no more of it than they need.
    explicit Label(const char *text) : Label(text, text != nullptr ? strnlen(text, enough) : 0) {}
    Label(const char *text, size_t size) {
        if (text != nullptr) {
            size_ = static_cast<uint8_t>(
                format::clean_marking_cut({text, lesser(size, enough)}, {bytes_, longest}).size);
        }
    }

    Text text() const { return {bytes_, size_}; }

private:
    friend class SharedLabel;

    static constexpr size_t enough = longest + 1;

    uint8_t size_ = 0;
    char bytes_[longest] = {};
};

// The label of an open call, which other threads read while its owner may be changing it.
class SharedLabel {
public:
    bool is_set() const { return state_.load_relaxed() % state_step != 0; }

    void clear() {
        if (is_set()) [[unlikely]]
            state_.store_release(next_state());
    }

    // The first takes room from `arena`. With none it notes the bound and gives false, and the
    // caller flushes.
    bool write(const Label &label, os::Arena &arena);
    // Empty if it is changing just now.
    Label read() const;

private:
    // The state is a serial number times this, plus the size.
    static constexpr uint32_t state_step = Label::longest + 1;
    static constexpr size_t word_size = sizeof(uint64_t);

    struct Room {
        os::Atomic<uint64_t> words[sizeof(Label) / word_size];
    };

    uint32_t next_state() const { return (state_.load_relaxed() / state_step + 1) * state_step; }

    os::Atomic<uint32_t> state_;
    os::Atomic<Room *> room_;
};

} // namespace latmet::store
