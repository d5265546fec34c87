#include "log/excerpt.hpp"

#include "format/escape.hpp"
#include "format/numbers.hpp"
#include "format/utf8.hpp"

namespace latmet::log {
namespace {

using Escaped = format::ShortString<16>;

Text take_escaped(Text &rest, const Excerpt &excerpt, Escaped &escaped) {
    const format::Character character = format::take_character(rest);
    escaped.clear();
    if (excerpt.escapes == Escapes::json) {
        const Text quoted = (escaped << format::JsonString{character.bytes}).text();
        return quoted.first(quoted.size - 1).after(1);
    }
    const bool is_quoted = excerpt.escapes == Escapes::quoted;
    if (excerpt.separator != 0 && character.bytes[0] == excerpt.separator)
        escaped << "\\x" << format::Hex{character.code, 2};
    else if (is_quoted && (character.code == '"' || character.code == '\\'))
        escaped << '\\' << character.bytes;
    else
        escaped << format::Printable{character.bytes};
    return escaped.text();
}

} // namespace

size_t Excerpt::escaped_size() const {
    Escaped escaped;
    size_t size = 0;
    for (Text rest = text; !rest.empty() && size <= most;)
        size += take_escaped(rest, *this, escaped).size;
    return size;
}

format::Output &operator<<(format::Output &out, const Excerpt &excerpt) {
    Escaped escaped;
    const size_t size = excerpt.escaped_size();
    size_t room = size <= excerpt.most ? size : excerpt.most - cut_mark.size;
    for (Text rest = excerpt.text; !rest.empty();) {
        const Text next = take_escaped(rest, excerpt, escaped);
        if (next.size > room)
            return out << cut_mark;
        out << next;
        room -= next.size;
    }
    return out;
}

} // namespace latmet::log
