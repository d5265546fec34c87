// Users' text, made safe for where it is going. Each form is valid UTF-8, whatever it is given.
#pragma once

#include "format/output.hpp"

namespace latmet::format {

// For a log line or a terminal: control characters become \n, \x1b or \u202e.
struct Printable {
    Text text;
};

// The same between double quotes, with quotes and backslashes escaped too.
struct Quoted {
    Text text;
};

// With its quotes.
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
