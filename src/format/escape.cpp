#include "format/escape.hpp"

#include "format/numbers.hpp"
#include "format/utf8.hpp"

namespace latmet::format {
namespace {

// The C0 and C1 controls, Unicode's line separators, and the characters that change text direction.
bool is_control(uint32_t code) {
    return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

bool is_plain(char byte) {
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

void put_printable(Output &out, const Character &character) {
    const uint32_t code = character.code;
    if (!is_control(code))
        out << character.bytes;
    else if (code == '\n')
        out << "\\n";
    else if (code == '\r')
        out << "\\r";
    else if (code == '\t')
        out << "\\t";
    else if (code < 0x80)
        out << "\\x" << Hex{code, 2};
    else
        out << "\\u" << Hex{code, 4};
}

void put_json(Output &out, const Character &character) {
    if (is_control(character.code))
        out << "\\u" << Hex{character.code, 4};
    else
        out << character.bytes;
}

// Prometheus can escape no control character but the newline. An escape of latmet's own could make
// two series equal.
void put_label_value(Output &out, const Character &character) {
    out << (character.code == '\n' ? Text("\\n") : character.bytes);
}

Output &put_in_quotes(Output &out, Text text, void (*put)(Output &, const Character &)) {
    out << '"';
    // Most text needs no escape, and one scrape can have a million strings, so the plain start is
    // copied at once.
    size_t plain = 0;
    while (plain < text.size && is_plain(text[plain]))
        plain++;
    out << text.first(plain);
    for (text = text.after(plain); !text.empty();) {
        const Character character = take_character(text);
        if (character.code == '"' || character.code == '\\')
            out << '\\';
        put(out, character);
    }
    return out << '"';
}

} // namespace

Output &operator<<(Output &out, Printable value) {
    while (!value.text.empty())
        put_printable(out, take_character(value.text));
    return out;
}

Output &operator<<(Output &out, Quoted value) {
    return put_in_quotes(out, value.text, put_printable);
}

Output &operator<<(Output &out, JsonString value) {
    return put_in_quotes(out, value.text, put_json);
}

Output &operator<<(Output &out, LabelValue value) {
    return put_in_quotes(out, value.text, put_label_value);
}

} // namespace latmet::format
