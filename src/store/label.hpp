// A label is the host's own text about one call, such as a query or a user's name.
#pragma once

#include "format/utf8.hpp"
#include "os/memory.hpp"

namespace latmet::store {

// Valid UTF-8 of at most 255 bytes, which ends in "..." if it was cut. An empty one is no label.
class Label {
public:
    static constexpr size_t longest = 255;

    constexpr Label() = default;
    // `text` may be null. However long it is, these read at most 256 bytes of it.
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

// The label of an open call, which other threads read while its owner may be changing it. It is a
// sequence lock whose readers never try again.
//
//   Operation      Caller                 May run at the same time as
//   write, clear   one thread at a time   any number of readers
//   read, is_set   any thread             the writer, and other readers
//
// A read that overlaps a change returns the old label, the new one or none, but never a mixture.
class SharedLabel {
public:
    bool is_set() const { return state_.load_relaxed() % state_step != 0; }

    void clear() {
        if (is_set()) [[unlikely]]
            state_.store_release(next_state()); // pairs with the first load in `read`
    }

    // The first write allocates from `arena`. If there is no memory, it notes the bound and returns
    // false, and the caller must then call log::flush.
    bool write(const Label &label, os::Arena &arena);
    Label read() const;

private:
    // `state_` is a serial number times this step, plus the label's size. The serial number rises
    // at each change.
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
