// What a rule is: its keys, and the values that each takes.
#pragma once

#include "format/output.hpp"

namespace latmet::settings {

enum class Key : uint8_t {
    enabled,
    limit,
    interval,
    stuck,
    burst,
    cause,
    labels,
    slowest, // per site
    log,
    monitor,
    monitor_delay,
    period,
    publish,
    history,
    report,
    name,
    clock,
    memory
};

constexpr bool is_per_site(Key key) {
    return key <= Key::slowest;
}

enum class LogTarget : uint8_t { syslog, standard_error, none };
enum class ClockChoice : uint8_t { monotonic, tsc };

constexpr size_t max_pattern_size = 1024;
constexpr size_t max_path_size = 1024;
constexpr uint64_t max_slowest = 1000;

struct Rule {
    Text pattern; // empty for every row, and for the process's keys
    Key key = Key::enabled;
    Text value;           // as written, trimmed
    bool removes = false; // the value is `default`
    // A switch as 0 or 1, nanoseconds with `never` for off, a count, bytes, or an enumerator.
    uint64_t number = 0;
    Text text; // a name or a path; empty where `publish` or `report` is given as a switch
};

Text name_of(Key key);
bool find_key(Text name, Key &key);
// Whether its value is a name or a path, where a # is an ordinary character.
bool takes_text(Key key);
// Fills in what `rule.value` means for `rule.key`, or tells `problem` why it means nothing.
bool parse_value(Rule &rule, format::Output &problem);

// [PATTERN:]key=value, which parses to the same rule again.
format::Output &operator<<(format::Output &out, const Rule &rule);

} // namespace latmet::settings
