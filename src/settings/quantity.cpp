#include "settings/quantity.hpp"

#include "format/escape.hpp"
#include "format/numbers.hpp"
#include "format/utf8.hpp"
#include "settings/words.hpp"

namespace latmet::settings {
namespace {

using format::Output;

struct Unit {
    Text name;
    uint64_t scale;
};

struct Kind {
    Text noun;
    Slice<const Unit> units;
    Text unit_list;
    Text usual_units[2];
};

// The second µ is the Greek letter, which some keyboards give for the micro sign.
constexpr Unit duration_units[] = {
    {"ns", 1},           {"us", microsecond}, {"µs", microsecond}, {"\u03bcs", microsecond},
    {"ms", millisecond}, {"s", second},       {"m", 60 * second},  {"min", 60 * second},
    {"h", 3600 * second}};
constexpr Unit size_units[] = {
    {"b", 1},        {"kib", 1U << 10}, {"mib", 1U << 20}, {"gib", 1U << 30}, {"k", 1U << 10},
    {"m", 1U << 20}, {"g", 1U << 30},   {"kb", 1000},      {"mb", 1000000},   {"gb", 1000000000}};

constexpr Kind duration_kind{"duration",
                             {duration_units, sizeof duration_units / sizeof(Unit)},
                             "ns, us, ms, s, min or h",
                             {"ms", "s"}};
constexpr Kind size_kind{
    "size", {size_units, sizeof size_units / sizeof(Unit)}, "KiB, MiB or GiB", {"KiB", "MiB"}};

// The largest value is far above any real setting, and small enough to be added to a time.
constexpr uint64_t largest = INT64_MAX;

Text take_digits(Text &text) {
    size_t count = 0;
    while (count < text.size && text[count] >= '0' && text[count] <= '9')
        count++;
    const Text digits = text.first(count);
    text = text.after(count);
    return digits;
}

uint64_t digit_value(char digit) {
    return static_cast<uint64_t>(digit - '0');
}

// Returns WHOLE.FRACTION times `scale`, rounded down, or `never` if that is too large. It uses no
// floating point, so 0.3ms is exactly 300000 ns.
uint64_t scaled(Text whole, Text fraction, uint64_t scale) {
    uint64_t value = 0;
    for (const char digit : whole)
        value = saturating_add(stats::multiply(value, 10).saturated(), digit_value(digit) * scale);
    uint64_t part = 0;
    for (size_t i = fraction.size; i-- > 0;)
        part = (part + digit_value(fraction[i]) * scale) / 10;
    return saturating_add(value, part);
}

bool parse_quantity(Text text, const Kind &kind, uint64_t &value, Output &problem) {
    Text rest = trim(text);
    const Text whole = take_digits(rest);
    const bool comma = rest.starts_with(",");
    rest = rest.after(comma || rest.starts_with(".") ? 1 : 0);
    const Text fraction = take_digits(rest);
    const Text unit_name = trim(rest);
    const Unit *unit = kind.units.begin();
    while (unit != kind.units.end() && !is_word(unit_name, unit->name))
        unit++;

    const bool has_number = !whole.empty() || !fraction.empty();
    const bool well_formed = has_number && !comma && unit != kind.units.end();
    const uint64_t result = well_formed ? scaled(whole, fraction, unit->scale) : never;
    if (result <= largest) {
        value = result;
        return true;
    }

    put_excerpt(problem, text);
    const Text number = trim(text).first(20);
    const Text advised_unit = unit != kind.units.end() ? unit_name : kind.usual_units[1];
    if (well_formed) {
        problem << " is too large";
    } else if (has_number && (unit_name.starts_with(",") || unit_name.starts_with("."))) {
        problem << " has separators between its digits; leave them out";
    } else if (has_number && comma && !whole.empty() && whole != "0" && fraction.size == 3) {
        problem << " is ambiguous; write " << whole.first(20) << fraction << advised_unit << " or "
                << whole.first(20) << '.' << fraction << advised_unit;
    } else if (has_number && comma) {
        problem << " has a comma; write " << whole.first(20) << '.' << fraction.first(20)
                << advised_unit << " for a fraction";
    } else if (has_number && unit_name.empty()) {
        problem << " has no unit; write " << number << kind.usual_units[0] << " or " << number
                << kind.usual_units[1];
    } else {
        problem << " is not a " << kind.noun << "; write a number and then " << kind.unit_list;
    }
    return false;
}

} // namespace

bool parse_duration(Text text, uint64_t &ns, Output &problem) {
    return parse_quantity(text, duration_kind, ns, problem);
}

bool parse_size(Text text, uint64_t &bytes, Output &problem) {
    return parse_quantity(text, size_kind, bytes, problem);
}

bool parse_count(Text text, uint64_t most, uint64_t &count, Output &problem) {
    Text rest = trim(text);
    const Text digits = take_digits(rest);
    const uint64_t result = scaled(digits, {}, 1);
    if (digits.empty() || !rest.empty() || result > most) {
        put_excerpt(problem, text) << " is not a whole number from 0 to " << format::Whole{most};
        return false;
    }
    count = result;
    return true;
}

Output &put_excerpt(Output &out, Text text) {
    const Text start = format::cut(text, 40);
    return out << format::Quoted{start} << (start.size < text.size ? "..." : "");
}

} // namespace latmet::settings
