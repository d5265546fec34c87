// Builds text in a fixed buffer, with no allocation. Everything that latmet writes goes through it.
#pragma once

#include "stats/basics.hpp"

namespace latmet::format {

// Collects bytes in the caller's buffer, and passes each full buffer to `drain`. With no drain,
// text that does not fit is cut, and the error is -ENAMETOOLONG. The first error ends the output.
class Output {
public:
    // Returns 0 or a negative errno.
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
    // Returns the next `size` bytes for the caller to fill. The caller checks `room` first.
    char *claim(size_t size) {
        used_ += size;
        return buffer_.data + used_ - size;
    }

    // Drains what is left, and returns 0 or the first error.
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

// An Output with its own buffer of `Capacity` bytes. `finish` fails if the text was cut.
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
