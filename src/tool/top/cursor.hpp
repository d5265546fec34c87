// A place in a list that changes from frame to frame.
#pragma once

#include "tool/top/canvas.hpp"

namespace latmet::tool::top {

class Cursor {
public:
    // It takes effect at the next `settle` or `scroll`.
    void move(ptrdiff_t lines, ptrdiff_t pages = 0);

    // Once it has been moved it follows its item. Until then it stays on the first.
    Span settle(const std::vector<std::string> &keys, size_t room);
    // For text, which has no chosen line.
    Span scroll(size_t count, size_t room);

    // The key of the item that it was last shown on.
    const std::string &key() const { return key_; }

private:
    // Within 0 and `last`.
    size_t moved_from(size_t place, size_t last);

    std::string key_;
    bool follows_key_ = false;
    ptrdiff_t step_ = 0;
    size_t first_ = 0;
    size_t room_ = 1;
};

} // namespace latmet::tool::top
