#pragma once

#include "stats/basics.hpp"

namespace latmet::format {

// Collects bytes in the caller's buffer. When it is full they go to `drain`, or with no drain the
// rest is left out. The first failure is kept and ends the output.
class Output {
public:
    // Gives 0 or a negative errno.
    using Drain = int (*)(const char *data, size_t size, void *arg);

    explicit Output(Slice<char> buffer, Drain drain = nullptr, void *arg = nullptr)
        : buffer_(buffer), drain_(drain), arg_(arg) {}
    Output(const Output &) = delete;
    Output &operator=(const Output &) = delete;

    Output &operator<<(Text text) {
        if (text.size > room())
            return put_in_pieces(text);
        memcpy(buffer_.data + used_, text.data, text.size);
        used_ += text.size;
        return *this;
    }
    Output &operator<<(char byte) { return *this << Text(&byte, 1); }
    void repeat(char byte, size_t count);
    // The next `size` bytes, for the caller to fill in place. There must be room.
    char *claim(size_t size) {
        used_ += size;
        return buffer_.data + used_ - size;
    }

    // Drains what is left, and gives 0 or the first failure.
    int finish();

    // What has not been drained.
    Text text() const { return {buffer_.data, used_}; }
    size_t room() const { return buffer_.size - used_; }
    void clear() {
        used_ = 0;
        error_ = 0;
    }

private:
    Output &put_in_pieces(Text text);

    Slice<char> buffer_;
    size_t used_ = 0;
    Drain drain_;
    void *arg_;
    int error_ = 0;
};

// A string of at most `Capacity` bytes. `finish` tells whether any were left out.
template <size_t Capacity>
class ShortString : public Output {
public:
    ShortString() : Output({bytes_, Capacity}) {}

    const char *terminated() {
        bytes_[text().size] = '\0';
        return bytes_;
    }

private:
    char bytes_[Capacity + 1];
};

} // namespace latmet::format
