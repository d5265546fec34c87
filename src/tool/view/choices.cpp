#include "tool/view/choices.hpp"

#include "format/utf8.hpp"
#include "settings/parser.hpp"
#include "settings/quantity.hpp"
#include "stats/basics.hpp"
#include "tool/base/error.hpp"
#include "tool/base/text.hpp"
#include "tool/input/times.hpp"

#include <climits>
#include <clocale>
#include <cwchar>
#include <cwctype>
#include <map>

namespace latmet::tool {
namespace {

// For each letter that has several cases, all of them in UTF-8. There may be more than two, as in
// "Σςσ". Without the locale C.UTF-8, this knows only ASCII.
std::map<uint32_t, std::string> find_cases() {
    constexpr wint_t end_of_scripts_with_case = 0x20000;
    const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    const locale_t usual = uselocale(unicode);
    std::map<wint_t, std::vector<wint_t>> by_lower_case;
    for (wint_t letter = 0; letter < end_of_scripts_with_case; letter++) {
        if (const wint_t lower = towlower(towupper(letter)); lower != letter)
            by_lower_case.try_emplace(lower, 1, lower).first->second.push_back(letter);
    }
    std::map<uint32_t, std::string> cases;
    for (const auto &[lower, letters] : by_lower_case) {
        std::string all;
        for (const wint_t letter : letters) {
            char bytes[MB_LEN_MAX];
            mbstate_t state{};
            const size_t size = wcrtomb(bytes, static_cast<wchar_t>(letter), &state);
            all.append(bytes, size <= sizeof bytes ? size : 0);
        }
        for (const wint_t letter : letters)
            cases[letter] = all;
    }
    uselocale(usual);
    if (unicode != nullptr)
        freelocale(unicode);
    return cases;
}

} // namespace

Window Window::parse(const std::string &text, std::string_view option) {
    if (text == "all")
        return {text, UINT64_MAX};
    const auto [time_ms, ns] = parse_time_or_duration(text, option);
    return {text, ns, time_ms};
}

int64_t Window::begin_ms(int64_t end_ms) const {
    return from_ms.value_or(end_ms - static_cast<int64_t>(length_ns / millisecond));
}

const std::vector<std::string> &offered_windows() {
    static const std::vector<std::string> names = {"10s", "1m", "5m", "1h", "24h", "all"};
    return names;
}

std::vector<std::string> filters_for(std::string_view typed) {
    const size_t first = typed.find_first_not_of(' ');
    if (first == std::string_view::npos)
        return {};
    typed = typed.substr(first, typed.find_last_not_of(' ') + 1 - first);
    std::string anywhere = "*";
    static const std::map<uint32_t, std::string> cases = find_cases();
    for (Text rest = text_of(typed); !rest.empty();) {
        const format::Character character = format::take_character(rest);
        if (const auto letters = cases.find(character.code); letters != cases.end())
            anywhere.append("[").append(letters->second).append("]");
        else
            anywhere.append("\\").append(view_of(character.bytes));
    }
    return {std::string(typed), anywhere + '*'};
}

std::string worded_no_match(std::string_view noun, const std::vector<std::string> &filters) {
    const std::string text = printable(filters.front());
    const bool is_plain_text =
        filters == filters_for(filters.front()) && text.find_first_of("*?[") == std::string::npos;
    if (is_plain_text)
        return fmt::format(R"(No {} has "{}" in its path.)", noun, text);
    return fmt::format(
        R"(No {} matches "{}". A glob must match a whole path or its last name, in the same case.)",
        noun, text);
}

unsigned parse_positive(std::string_view text, std::string_view option) {
    uint64_t number = 0;
    settings::Problem problem;
    if (!settings::parse_count(text_of(text), UINT32_MAX, number, problem) || number == 0)
        throw Error("{}: {} is not a whole number of 1 or more", option, excerpt(text));
    return static_cast<unsigned>(number);
}

} // namespace latmet::tool
