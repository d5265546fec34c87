#include "tool/view/choices.hpp"

#include "stats/basics.hpp"
#include "tool/base/error.hpp"
#include "tool/base/text.hpp"
#include "tool/input/times.hpp"

namespace latmet::tool {

Window Window::parse(const std::string &text, std::string_view option) {
    if (text == "all")
        return {text, UINT64_MAX};
    if (const std::optional<int64_t> time_ms = parse_time(text))
        return {text, 0, time_ms};
    if (text.find_first_of(":/") != std::string::npos || text.find('-', 1) != std::string::npos)
        throw Error("{}: {} is not an ISO 8601 time; write it like 2027-01-05T10:00:00Z", option,
                    excerpt(text));
    return {text, parse_duration(text, option)};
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

} // namespace latmet::tool
