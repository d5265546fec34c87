// Escapes the user's text for each kind of output, as in `out << Quoted{label}`. The result is
// valid UTF-8 whatever the input.
#pragma once

#include "format/output.hpp"

namespace latmet::format {

// For a log line or a terminal: control characters become \n, \x1b or \u202e.
struct Printable {
    Text text;
};

// Like Printable, but in double quotes, and with quotes and backslashes escaped too.
struct Quoted {
    Text text;
};

// A JSON string, with its quotes.
struct JsonString {
    Text text;
};

// A Prometheus label value, with its quotes.
struct LabelValue {
    Text text;
};

Output &operator<<(Output &out, Printable value);
Output &operator<<(Output &out, Quoted value);
Output &operator<<(Output &out, JsonString value);
Output &operator<<(Output &out, LabelValue value);

} // namespace latmet::format
