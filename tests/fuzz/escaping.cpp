// Any bytes become valid text that cannot break out of a line, a JSON string or a label value.
#include "format/escape.hpp"
#include "format/utf8.hpp"
#include "fuzz/target.hpp"
#include "fuzz/text.hpp"

#include <vector>

using namespace fuzz;
using namespace latmet::format;

// Removes the quotes and undoes the escapes, as a parser would.
static std::wstring unquoted(const std::string &quoted) {
    const std::wstring all = decoded(quoted).value_or(L"");
    REQUIRE(all.size() >= 2 && all.front() == '"' && all.back() == '"');
    std::wstring plain;
    for (size_t i = 1; i + 1 < all.size(); i++) {
        REQUIRE(all[i] != '"' && all[i] != '\n');
        if (all[i] != '\\') {
            plain += all[i];
            continue;
        }
        const wchar_t kind = all[++i];
        const size_t digits = kind == 'u' ? 4 : kind == 'x' ? 2 : 0;
        REQUIRE(i + digits + 1 < all.size());
        if (digits != 0)
            plain += static_cast<wchar_t>(std::stoi(all.substr(i + 1, digits), nullptr, 16));
        else
            plain += std::wstring(L"\n\r\t\"\\").at(std::wstring(L"nrt\"\\").find(kind));
        i += digits;
    }
    return plain;
}

static std::string cleaned(std::string_view input, size_t room) {
    std::vector<char> buffer(room + 1);
    return std::string(view_of(clean(text_of(input), {buffer.data() + 1, room})));
}

static void check_cutting(std::string_view input, const std::string &whole, size_t room) {
    const std::string part = cleaned(input, room);
    REQUIRE(decoded(part) && whole.starts_with(part));
    REQUIRE(part == whole || part.size() + 4 > room);
    REQUIRE(view_of(cut(text_of(whole), room)) == part);

    const std::string terminated(input.substr(0, input.find('\0')));
    std::vector<char> buffer(room + 1);
    REQUIRE(view_of(clean_terminated(terminated.c_str(), {buffer.data() + 1, room})) ==
            cleaned(terminated, room));
}

FUZZ_TARGET(input) {
    const latmet::Text text = text_of(input);
    const std::string whole = cleaned(input, 3 * input.size());
    const std::optional<std::wstring> characters = decoded(whole);
    REQUIRE(characters.has_value());
    REQUIRE((whole == input) == decoded(input).has_value());
    check_cutting(input, whole, input.empty() ? 0 : static_cast<unsigned char>(input[0]));

    const std::string printable = written(Printable{text});
    const std::string quoted = written(Quoted{text});
    const std::string json = written(JsonString{text});
    for (const std::string &form : {printable, quoted, json}) {
        REQUIRE(is_one_printable_line(form));
        // The longest escape is \u0001, and then there are the quotes.
        REQUIRE(form.size() <= 6 * input.size() + 2);
    }
    for (const std::string &form : {quoted, json, written(LabelValue{text})})
        REQUIRE(unquoted(form) == *characters);
}
