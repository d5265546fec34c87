#include "format/numbers.hpp"

#include <stdio.h>
#include <stdlib.h>

namespace latmet::format {
namespace {

constexpr size_t most_digits = 40; // of 2^128

char digit(uint64_t value) {
    return static_cast<char>('0' + value);
}

// Writes backwards from `end`, and returns the digits.
[[gnu::noinline]] Text digits_of(stats::Sum value, size_t min_digits, char *end) {
    char *begin = end;
    while (value.word[1] != 0)
        *--begin = digit(value.divide(10));
    uint64_t rest = value.word[0];
    for (; rest >= 10; rest /= 100) {
        const auto pair = static_cast<uint32_t>(rest % 100);
        *--begin = digit(pair % 10);
        *--begin = digit(pair / 10);
    }
    if (rest != 0)
        *--begin = digit(rest);
    while (static_cast<size_t>(end - begin) < lesser(min_digits, most_digits))
        *--begin = '0';
    return {begin, static_cast<size_t>(end - begin)};
}

size_t digits_in(uint32_t value) {
    size_t size = 1;
    for (; value >= 10000; value /= 10000)
        size += 4;
    return size + (value >= 10 ? 1 : 0) + (value >= 100 ? 1 : 0) + (value >= 1000 ? 1 : 0);
}

// Writes backwards from `end`, two digits at a time.
void put_digits(uint32_t value, char *end) {
    static constexpr char pairs[] = "00010203040506070809101112131415161718192021222324"
                                    "25262728293031323334353637383940414243444546474849"
                                    "50515253545556575859606162636465666768697071727374"
                                    "75767778798081828384858687888990919293949596979899";
    for (; value >= 10; value /= 100) {
        end -= 2;
        memcpy(end, pairs + size_t{2} * (value % 100), 2);
        if (value < 100)
            return;
    }
    end[-1] = digit(value);
}

Text without_trailing_zeros(Text digits) {
    while (!digits.empty() && digits[digits.size - 1] == '0')
        digits.size--;
    return digits;
}

Output &put_decimal(Output &out, Text whole, Text fraction) {
    out << whole;
    return fraction.empty() ? out : out << '.' << fraction;
}

bool is_leap(uint64_t year) {
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

uint64_t days_in_year(uint64_t year) {
    return is_leap(year) ? 366 : 365;
}

uint64_t days_in_month(uint64_t year, unsigned month) {
    if (month == 2)
        return is_leap(year) ? 29 : 28;
    return month == 4 || month == 6 || month == 9 || month == 11 ? 30 : 31;
}

} // namespace

Output &operator<<(Output &out, const Whole &number) {
    char buffer[most_digits];
    return out << digits_of(number.value, number.min_digits, buffer + sizeof buffer);
}

// Most of a snapshot is histogram buckets, so a pair of 32-bit numbers is written straight into the
// output's buffer.
Output &operator<<(Output &out, Pair pair) {
    if ((pair.first | pair.second) > UINT32_MAX ||
        out.room() < Text("[4294967295,4294967295]").size)
        return out << '[' << Whole{pair.first} << ',' << Whole{pair.second} << ']';
    const auto left = static_cast<uint32_t>(pair.first);
    const auto right = static_cast<uint32_t>(pair.second);
    const size_t comma = 1 + digits_in(left);
    const size_t bracket = comma + 1 + digits_in(right);
    char *text = out.claim(bracket + 1);
    text[0] = '[';
    put_digits(left, text + comma);
    text[comma] = ',';
    put_digits(right, text + bracket);
    text[bracket] = ']';
    return out;
}

[[gnu::cold]] Output &operator<<(Output &out, const Fixed &number) {
    char buffer[most_digits];
    const Text digits = digits_of(number.value, number.decimals + 1, buffer + sizeof buffer);
    return put_decimal(out, digits.first(digits.size - number.decimals),
                       digits.last(number.decimals));
}

[[gnu::cold]] Output &operator<<(Output &out, const Seconds &number) {
    char buffer[most_digits];
    const Text digits = digits_of(number.ns, 10, buffer + sizeof buffer);
    return put_decimal(out, digits.first(digits.size - 9), without_trailing_zeros(digits.last(9)));
}

[[gnu::cold]] Output &operator<<(Output &out, Precise number) {
    constexpr size_t precision = 17;
    // Only the digits are taken from printf, since its decimal point is the locale's.
    char printed[48];
    const int length = snprintf(printed, sizeof printed, "%.16e", number.value);
    const char *exponent_mark = length > 0 ? strrchr(printed, 'e') : nullptr;
    if (exponent_mark == nullptr || number.value <= 0)
        return out << '0';
    char buffer[precision] = {printed[0]};
    memcpy(buffer + 1, exponent_mark - (precision - 1), precision - 1);
    const Text digits(buffer, precision);
    const long exponent = strtol(exponent_mark + 1, nullptr, 10);
    if (exponent == -1)
        return put_decimal(out, "0", without_trailing_zeros(digits));
    const bool plain = exponent >= 0 && exponent < static_cast<long>(precision);
    const size_t whole = plain ? static_cast<size_t>(exponent) + 1 : 1;
    put_decimal(out, digits.first(whole), without_trailing_zeros(digits.after(whole)));
    return plain ? out : out << exponent_mark;
}

[[gnu::cold]] Output &operator<<(Output &out, Readable duration) {
    struct Unit {
        double ns;
        double limit;
        const char *name;
    };
    static constexpr Unit units[] = {
        {1, 999.5, "ns"},     {1e3, 999.5, "µs"},   {1e6, 999.5, "ms"},  {1e9, 99.95, "s"},
        {6e10, 99.95, "min"}, {3.6e12, 99.95, "h"}, {8.64e13, 1e18, "d"}};
    const Unit *unit = units;
    while (unit->limit < 1e18 && duration.ns / unit->ns >= unit->limit)
        unit++;
    const double value = duration.ns > 0 ? lesser(duration.ns / unit->ns, 1e18) : 0;
    unsigned decimals = 0;
    double scaled = value;
    for (; unit != units && decimals < 2 && scaled < 99.95; decimals++)
        scaled *= 10;
    return out << Fixed{rounded(scaled), decimals} << ' ' << unit->name;
}

// The date is worked out here because gmtime_r takes a lock, which may be held for ever in a fork
// child.
[[gnu::cold]] Output &operator<<(Output &out, UtcTime time) {
    constexpr int64_t end_of_9999 = 253402300799999;
    constexpr uint64_t day_ms = 86400000;
    const auto ms = static_cast<uint64_t>(lesser(greater<int64_t>(time.unix_ms, 0), end_of_9999));
    uint64_t days = ms / day_ms;
    uint64_t year = 1970;
    for (; days >= days_in_year(year); year++)
        days -= days_in_year(year);
    unsigned month = 1;
    for (; days >= days_in_month(year, month); month++)
        days -= days_in_month(year, month);
    const uint64_t seconds = ms % day_ms / 1000;
    return out << Whole{year} << '-' << Whole{month, 2} << '-' << Whole{days + 1, 2} << 'T'
               << Whole{seconds / 3600, 2} << ':' << Whole{seconds / 60 % 60, 2} << ':'
               << Whole{seconds % 60, 2} << '.' << Whole{ms % 1000, 3} << 'Z';
}

[[gnu::cold]] Output &operator<<(Output &out, Hex number) {
    for (unsigned place = number.digits; place-- > 0;)
        out << "0123456789abcdef"[number.value >> (4 * place) & 15];
    return out;
}

} // namespace latmet::format
