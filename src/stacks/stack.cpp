#include "stacks/stack.hpp"

#include "format/numbers.hpp"
#include "stacks/names.hpp"

namespace latmet::stacks {

void Stack::put_item(format::Output &out, size_t index) const {
    if (index >= frame_count) {
        out << "...";
        return;
    }
    const Frame frame = frames[index];
    out << name_numbered(frame.name);
    if (frame.offset != 0) {
        const auto digits = static_cast<unsigned>(35 - __builtin_clz(frame.offset)) / 4;
        out << "+0x" << format::Hex{frame.offset, digits};
    }
}

void Stack::put_joined(format::Output &out, size_t room) const {
    constexpr Text separator = " < ";
    constexpr Text cut = " < ...";
    for (size_t index = 0; index < item_count(); index++) {
        format::ShortString<separator.size + max_item_size> item;
        put_item(item << (index != 0 ? separator : ""), index);
        const bool is_last = index + 1 == item_count();
        if (item.text().size + (is_last ? 0 : cut.size) > room) {
            out << (index != 0 ? cut : cut.after(separator.size).first(room));
            return;
        }
        out << item.text();
        room -= item.text().size;
    }
}

} // namespace latmet::stacks
