// One rule, such as "db_*:limit=20ms", and the parsing of its value.
#pragma once

#include "format/output.hpp"
#include "settings/keys.hpp"

namespace latmet::settings {

constexpr size_t max_pattern_size = 1024;
constexpr size_t max_path_size = 1024;
constexpr uint64_t max_slowest = 1000;

struct Rule {
    Text pattern; // empty if the rule is for every row, or for the process
    Key key = Key::enabled;
    bool removes = false; // the value is `default`
    bool is_path = false; // `text` is the path of a file or a directory
    Text value;           // as written, without the blanks round it
    // What the value means: 0 or 1 for a switch, nanoseconds, a count, bytes or an enumerator.
    uint64_t number = 0;
    Text text; // a name or a path; empty if the value is a switch

    bool is_for_every_row() const { return pattern.empty() || pattern == "*"; }
};

Text name_of(Key key);
bool find_key(Text name, Key &key);
// Whether the key's value may be a name or a path, in which a # is an ordinary character.
bool takes_text(Key key);
// Works out what `rule.value` means for `rule.key`. For a bad value, it writes the reason to
// `problem` and returns false.
bool parse_value(Rule &rule, format::Output &problem);

// Writes [PATTERN:]key=value, which parses to the same rule again.
format::Output &operator<<(format::Output &out, const Rule &rule);

} // namespace latmet::settings
