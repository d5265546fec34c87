// The selection and scroll position in a list whose items change from frame to frame.
#pragma once

#include "tool/top/canvas.hpp"

namespace latmet::tool::top {

class Cursor {
public:
    // The move takes effect at the next settle() or scroll().
    void move(ptrdiff_t lines, ptrdiff_t pages = 0);

    // Places the cursor among the items with these keys, and scrolls to show it in `room` lines.
    // The cursor stays on the first item until it is moved, and then follows its item when the
    // order changes.
    Span settle(const std::vector<std::string> &keys, size_t room);
    // The same for `count` lines of text, which scroll but have no selection.
    Span scroll(size_t count, size_t room);

    // The key of the selected item.
    const std::string &key() const { return key_; }

private:
    // Applies the pending move to `place`, keeping the result between 0 and `last`.
    size_t moved_from(size_t place, size_t last);

    std::string key_;
    bool follows_key_ = false;
    ptrdiff_t step_ = 0;
    size_t first_ = 0;
    size_t room_ = 1;
};

} // namespace latmet::tool::top
