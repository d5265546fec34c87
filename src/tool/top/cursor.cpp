#include "tool/top/cursor.hpp"

#include <algorithm>
#include <utility>

namespace latmet::tool::top {

void Cursor::move(ptrdiff_t lines, ptrdiff_t pages) {
    step_ = lines + pages * static_cast<ptrdiff_t>(room_);
    follows_key_ = true;
}

size_t Cursor::moved_from(size_t place, size_t last) {
    return static_cast<size_t>(std::clamp<ptrdiff_t>(
        static_cast<ptrdiff_t>(place) + std::exchange(step_, 0), 0, static_cast<ptrdiff_t>(last)));
}

Span Cursor::settle(const std::vector<std::string> &keys, size_t room) {
    room_ = std::max<size_t>(room, 1);
    if (keys.empty()) {
        *this = {};
        return {};
    }
    const auto found = follows_key_ ? std::ranges::find(keys, key_) : keys.end();
    const size_t cursor = moved_from(
        found != keys.end() ? static_cast<size_t>(found - keys.begin()) : 0, keys.size() - 1);
    key_ = keys[cursor];
    first_ = std::min<size_t>(first_, saturating_subtract(keys.size(), room_));
    first_ = std::clamp<size_t>(first_, saturating_subtract(cursor + 1, room_), cursor);
    return {first_, std::min(first_ + room_, keys.size()), cursor};
}

Span Cursor::scroll(size_t count, size_t room) {
    room_ = std::max<size_t>(room, 1);
    first_ = moved_from(first_, saturating_subtract(count, room_));
    return {first_, std::min(first_ + room_, count)};
}

} // namespace latmet::tool::top
