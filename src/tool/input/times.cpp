#include "tool/input/times.hpp"

#include "settings/parser.hpp"
#include "settings/quantity.hpp"
#include "tool/base/error.hpp"
#include "tool/base/text.hpp"

#include <chrono>
#include <ctime>

namespace latmet::tool {
namespace {

class Scanner {
public:
    explicit Scanner(std::string_view text) : rest_(text) {}

    bool take(std::string_view choices) {
        const bool found = !rest_.empty() && choices.find(rest_[0]) != std::string_view::npos;
        rest_.remove_prefix(found ? 1 : 0);
        return found;
    }

    bool at_digit() const { return !rest_.empty() && rest_[0] >= '0' && rest_[0] <= '9'; }

    int number(int digits, int most) {
        int value = 0;
        for (; digits > 0 && at_digit(); digits--, rest_.remove_prefix(1))
            value = value * 10 + (rest_[0] - '0');
        good_ = good_ && digits == 0 && value <= most;
        return value;
    }

    int sixtieths_if_any(int most) { return take(":") || at_digit() ? number(2, most) : 0; }

    int thousandths() {
        int value = 100 * number(1, 9);
        for (int scale = 10; at_digit(); scale /= 10)
            value += scale * number(1, 9);
        return value;
    }

    bool read_all() const { return good_ && rest_.empty(); }

private:
    std::string_view rest_;
    bool good_ = true;
};

// In seconds east of Greenwich.
std::optional<int> take_zone(Scanner &scanner) {
    scanner.take(" ");
    if (scanner.take("Zz"))
        return 0;
    const bool west = scanner.take("-");
    if (!west && !scanner.take("+"))
        return {};
    const int hours = scanner.number(2, 23);
    return (hours * 60 + scanner.sixtieths_if_any(59)) * (west ? -60 : 60);
}

} // namespace

std::optional<int64_t> parse_time(std::string_view text) {
    Scanner scanner(text);
    const int year = scanner.number(4, 9999);
    scanner.take("-");
    const int month = scanner.number(2, 12);
    scanner.take("-");
    const int day = scanner.number(2, 31);
    tm fields{};
    int ms = 0;
    std::optional<int> zone;
    if (scanner.take("Tt ")) {
        fields.tm_hour = scanner.number(2, 23);
        fields.tm_min = scanner.sixtieths_if_any(59);
        fields.tm_sec = scanner.sixtieths_if_any(60);
        ms = scanner.take(".,") ? scanner.thousandths() : 0;
        zone = take_zone(scanner);
    }
    const std::chrono::year_month_day date = std::chrono::year(year) / month / day;
    if (!scanner.read_all() || !date.ok())
        return {};
    fields.tm_year = year - 1900;
    fields.tm_mon = month - 1;
    fields.tm_mday = day;
    fields.tm_isdst = -1;
    const int64_t seconds = zone ? timegm(&fields) - *zone : mktime(&fields);
    return seconds * 1000 + ms;
}

uint64_t parse_duration(std::string_view text, std::string_view option) {
    uint64_t ns = 0;
    settings::Problem problem;
    if (!settings::parse_duration(text_of(text), ns, problem))
        throw Error("{}: {}", option, view_of(problem.text()));
    return ns;
}

TimeOrDuration parse_time_or_duration(std::string_view text, std::string_view option) {
    if (const std::optional<int64_t> time_ms = parse_time(text))
        return {time_ms};
    if (text.find_first_of(":/") != std::string::npos || text.find('-', 1) != std::string::npos)
        throw Error("{}: {} is not an ISO 8601 time; write it like 2027-01-05T10:00:00Z", option,
                    excerpt(text));
    return {{}, parse_duration(text, option)};
}

} // namespace latmet::tool
