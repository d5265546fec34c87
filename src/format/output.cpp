#include "format/output.hpp"

#include <errno.h>

namespace latmet::format {

Output &Output::put_in_pieces(Text text) {
    while (error_ == 0) {
        const Text piece = text.first(room());
        memcpy(buffer_.data + used_, piece.data, piece.size);
        used_ += piece.size;
        text = text.after(piece.size);
        if (text.empty())
            break;
        error_ = drain_ != nullptr ? finish() : -ENAMETOOLONG;
    }
    return *this;
}

void Output::repeat(char byte, size_t count) {
    while (count-- > 0)
        *this << byte;
}

int Output::finish() {
    if (drain_ == nullptr)
        return error_;
    if (error_ == 0 && used_ != 0)
        error_ = drain_(buffer_.data, used_, arg_);
    used_ = 0;
    return error_;
}

} // namespace latmet::format
