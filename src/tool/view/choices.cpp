#include "tool/view/choices.hpp"

#include "settings/parser.hpp"
#include "settings/quantity.hpp"
#include "stats/basics.hpp"
#include "tool/base/error.hpp"
#include "tool/base/text.hpp"
#include "tool/input/times.hpp"

namespace latmet::tool {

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
    for (const char byte : typed) {
        const auto lower = static_cast<char>(byte | ('a' - 'A'));
        if (lower >= 'a' && lower <= 'z')
            anywhere += {'[', lower, static_cast<char>(lower - ('a' - 'A')), ']'};
        else if (std::string_view("*?[\\").find(byte) != std::string_view::npos)
            anywhere += {'\\', byte};
        else
            anywhere += byte;
    }
    return {std::string(typed), anywhere + '*'};
}

unsigned parse_positive(std::string_view text, std::string_view option) {
    uint64_t number = 0;
    settings::Problem problem;
    if (!settings::parse_count(text_of(text), UINT32_MAX, number, problem) || number == 0)
        throw Error("{}: {} is not a whole number of 1 or more", option, excerpt(text));
    return static_cast<unsigned>(number);
}

} // namespace latmet::tool
