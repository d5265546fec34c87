// One line in the making.
#pragma once

#include "format/escape.hpp"
#include "format/numbers.hpp"
#include "log/rate_limit.hpp"
#include "log/sink.hpp"

#include <syslog.h>

namespace latmet::log {

// Users' text, escaped and then cut to at most `most` bytes, so that what follows it always fits.
// A cut is marked with "...".
struct Excerpt {
    Text text;
    size_t most;
    bool between_quotes = false; // which it does not write
    char separator = 0;          // escaped too
};

format::Output &operator<<(format::Output &out, const Excerpt &excerpt);

class Line : public format::ShortString<max_line_size> {
public:
    explicit Line(int priority) { header_.priority = priority; }

    void put_began(uint64_t wall_ns) {
        *this << " began=";
        header_.began_offset = static_cast<uint16_t>(text().size);
        header_.began_wall_ns = wall_ns;
        *this << "HH:MM:SS.mmm";
    }

    void post() { log::post(header_, text()); }

    static Excerpt name(Text path) { return {path, 1400}; }
    static format::Whole usec(uint64_t ns) { return {ns / microsecond}; }
    static format::Fixed exact_usec(uint64_t ns) { return {ns, 3}; }

private:
    LineHeader header_;
};

inline int priority_of(Severity severity) {
    return severity == Severity::warning ? LOG_WARNING : LOG_DEBUG;
}

} // namespace latmet::log
