// Numbers and times as text, the same in every locale. Each is written with `out << Kind{value}`.
#pragma once

#include "format/output.hpp"
#include "stats/wide.hpp"

namespace latmet::format {

struct Whole {
    stats::Sum value;
    unsigned min_digits = 1;
};

// "[1024,1]"
struct Pair {
    uint64_t first;
    uint64_t second;
};

// A fixed-point number: Fixed{1250, 3} is "1.250".
struct Fixed {
    stats::Sum value;
    unsigned decimals;
};

// Nanoseconds as exact seconds, with no trailing zero.
struct Seconds {
    stats::Sum ns;
};

// A finite value, not negative, with enough digits to be read back unchanged.
struct Precise {
    double value;
};

// About three digits and a unit, for people: "682 µs", "1.25 s", "3.50 h".
struct Readable {
    double ns;
};

// "2027-01-05T10:00:00.000Z"
struct UtcTime {
    int64_t unix_ms;
};

struct Hex {
    uint64_t value;
    unsigned digits;
};

Output &operator<<(Output &out, const Whole &number);
Output &operator<<(Output &out, Pair pair);
Output &operator<<(Output &out, const Fixed &number);
Output &operator<<(Output &out, const Seconds &number);
Output &operator<<(Output &out, Precise number);
Output &operator<<(Output &out, Readable duration);
Output &operator<<(Output &out, UtcTime time);
Output &operator<<(Output &out, Hex number);

} // namespace latmet::format
