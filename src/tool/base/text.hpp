// Helpers for text, and conversions between the standard strings and the library's own.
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

// An Output that collects its text in a string.
class StringOutput : public format::Output {
public:
    StringOutput() : Output({buffer_, sizeof buffer_}, append, &text_) {}
    std::string take();

private:
    static int append(const char *data, size_t size, void *text);

    char buffer_[1024];
    std::string text_;
};

// Formats anything that an Output takes, as in written(format::Readable{ns}).
template <class Value>
std::string written(const Value &value) {
    StringOutput out;
    out << value;
    return out.take();
}

// Escapes control characters, so that the text is safe on a terminal.
std::string printable(std::string_view text);
// The start of a user's text, in quotes, for a message.
std::string excerpt(std::string_view text);
// "1 row", "2 rows".
std::string counted(uint64_t count, std::string_view noun);
// Joins the parts that are not empty.
std::string joined(const std::vector<std::string> &parts, std::string_view between);

// The columns that a terminal gives to printable text.
size_t width_of(std::string_view text);
// Fits printable text into `width` columns, by putting an ellipsis in place of its middle.
std::string shortened(std::string_view text, size_t width);

// Breaks the text at spaces into lines of at most `width` bytes. A longer word is not broken.
std::string wrapped(std::string text, size_t width);

// The candidate that takes the fewest edits to reach; empty if there is none.
std::string nearest(std::string_view word, const std::vector<std::string> &candidates);

} // namespace latmet::tool
