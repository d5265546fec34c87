// Between the standard strings and the formatting that the tool shares with the library.
#pragma once

#include "format/output.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace latmet::tool {

inline Text text_of(std::string_view text) {
    return text.empty() ? Text() : Text(text.data(), text.size());
}

inline std::string_view view_of(Text text) {
    return {text.data, text.size};
}

template <class T>
Slice<const T> slice_of(const std::vector<T> &items) {
    return {items.data(), items.size()};
}

// An Output that grows.
class StringOutput : public format::Output {
public:
    StringOutput() : Output({buffer_, sizeof buffer_}, append, &text_) {}
    std::string take();

private:
    static int append(const char *data, size_t size, void *text);

    char buffer_[1024];
    std::string text_;
};

// Of anything that an Output takes: written(format::Readable{ns}).
template <class Value>
std::string written(const Value &value) {
    StringOutput out;
    out << value;
    return out.take();
}

// With control characters escaped, for a terminal.
std::string printable(std::string_view text);
// The start of a user's text, in quotes, for a message.
std::string excerpt(std::string_view text);
// "1 row", "2 rows".
std::string counted(uint64_t count, std::string_view noun);
// Those that are not empty.
std::string joined(const std::vector<std::string> &parts, std::string_view between);

// The columns that a terminal gives to printable text.
size_t width_of(std::string_view text);
// Printable text within `width` columns, with an ellipsis in place of its middle.
std::string shortened(std::string_view text, size_t width);

// With line ends in place of some spaces, so that lines fit `width` unless a word does not.
std::string wrapped(std::string text, size_t width);

// The candidate that takes the fewest edits to reach; empty if there is none.
std::string nearest(std::string_view word, const std::vector<std::string> &candidates);

} // namespace latmet::tool
