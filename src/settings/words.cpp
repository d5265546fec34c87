#include "settings/words.hpp"

namespace latmet::settings {
namespace {

constexpr const char *blanks[] = {" ",        "\t",           "\f",          "\v",
                                  "\xc2\xa0", "\xe2\x80\xaf", "\xef\xbb\xbf"};

size_t blank_at(Text text, bool (Text::*has)(Text) const) {
    for (const Text blank : blanks) {
        if ((text.*has)(blank))
            return blank.size;
    }
    return 0;
}

} // namespace

Text trim_start(Text text) {
    while (const size_t size = blank_at(text, &Text::starts_with))
        text = text.after(size);
    return text;
}

Text trim(Text text) {
    text = trim_start(text);
    while (const size_t size = blank_at(text, &Text::ends_with))
        text.size -= size;
    return text;
}

bool starts_with_quote(Text text) {
    static constexpr const char *quotes[] = {"\"", "'", "`", "“", "”", "„", "‘", "’"};
    for (const char *quote : quotes) {
        if (text.starts_with(quote))
            return true;
    }
    return false;
}

bool is_word(Text text, Text word) {
    if (text.size != word.size)
        return false;
    for (size_t i = 0; i < text.size; i++) {
        const bool upper = text[i] >= 'A' && text[i] <= 'Z';
        if ((upper ? text[i] - 'A' + 'a' : text[i]) != word[i])
            return false;
    }
    return true;
}

} // namespace latmet::settings
