#include "settings/rule.hpp"

#include "format/numbers.hpp"
#include "settings/parser.hpp"
#include "settings/quantity.hpp"
#include "settings/words.hpp"

namespace latmet::settings {
namespace {

using format::Output;

constexpr Text key_names[] = {"enabled",       "limit",  "interval", "stuck",   "burst",
                              "cause",         "labels", "slowest",  "log",     "monitor",
                              "monitor_delay", "period", "publish",  "history", "report",
                              "name",          "clock",  "memory"};
constexpr uint64_t max_burst = 1000000;
constexpr size_t max_process_name_size = 255;

template <size_t Count>
bool is_one_of(Text value, const char *const (&words)[Count]) {
    for (const char *word : words) {
        if (is_word(value, word))
            return true;
    }
    return false;
}

bool is_on(Text value) {
    return is_one_of(value, {"on", "true", "yes", "1", "enable", "enabled"});
}

// Not "0", which as a duration is a bare number.
bool is_off_word(Text value) {
    return is_one_of(value, {"off", "false", "no", "disable", "disabled", "none", "never"});
}

bool is_off(Text value) {
    return is_off_word(value) || value == "0";
}

bool refuse(const Rule &rule, Text reason, Output &problem) {
    put_excerpt(problem, rule.value) << ' ' << reason;
    return false;
}

bool parse_switch(Rule &rule, Output &problem) {
    rule.number = is_on(rule.value) ? 1 : 0;
    return rule.number != 0 || is_off(rule.value) || refuse(rule, "is not on or off", problem);
}

// A shorter one would keep a thread busy, or flood the log.
bool parse_recurring(Rule &rule, Output &problem) {
    return parse_duration(rule.value, rule.number, problem) &&
           (rule.number >= millisecond || refuse(rule, "is too short; the least is 1ms", problem));
}

bool parse_off(Rule &rule) {
    rule.number = never;
    return is_off_word(rule.value);
}

template <class Choice>
bool parse_choice(Rule &rule, Text word, Choice choice) {
    rule.number = static_cast<uint64_t>(choice);
    return is_word(rule.value, word);
}

// As in "publish=on, limit=1s", which would otherwise make a directory of that name.
bool holds_another_rule(Text value) {
    size_t word = 0;
    bool separated = false;
    for (size_t i = 0; i < value.size; i++) {
        Key key = Key::enabled;
        if (value[i] == '=' && separated && find_key(trim(value.first(i).after(word)), key))
            return true;
        const bool separates =
            value[i] == ',' || (value[i] == ' ' && !trim_start(value.after(i)).starts_with("="));
        separated = separated || separates;
        word = separates || value[i] == ':' ? i + 1 : word;
    }
    return false;
}

bool parse_text(Rule &rule, size_t most, Output &problem) {
    if (rule.value.size > most) {
        put_excerpt(problem, rule.value) << " is longer than " << format::Whole{most} << " bytes";
        return false;
    }
    if (starts_with_quote(rule.value))
        return refuse(rule, "is in quotes; write it without them", problem);
    if (holds_another_rule(rule.value))
        return refuse(rule, "holds another rule; separate rules with ;", problem);
    rule.number = 1;
    rule.text = rule.value;
    return true;
}

// A switch that something follows, a word for another kind of value, a number, a duration or an
// address: a path is hardly ever spelled so.
bool is_no_path(Text value) {
    const auto up_to = [&](const char *stops) {
        size_t size = 0;
        while (size < value.size && strchr(stops, value[size]) == nullptr)
            size++;
        return value.first(size);
    };
    const Text word = up_to(", :");
    const Text rest = value.after(word.size);
    uint64_t number = 0;
    Problem unused;
    return is_on(word) || is_off(word) || rest.starts_with("://") ||
           is_one_of(value, {"y",    "n",   "t",      "f",      "auto",       "always", "all",
                             "null", "nil", "stdout", "stderr", "console",    "syslog", "text",
                             "json", "csv", "html",   "prom",   "prometheus", "-"}) ||
           parse_duration(value, number, unused) ||
           parse_count(rest.starts_with(":") ? rest.after(1) : value, UINT16_MAX, number, unused);
}

// `choices` are the key's other values.
bool parse_path(Rule &rule, Text choices, Output &problem) {
    if (!parse_text(rule, max_path_size, problem))
        return false;
    if (rule.value[0] == '~' || rule.value[0] == '$')
        return refuse(rule, "is not expanded here; write the whole path", problem);
    if (!is_no_path(rule.value))
        return true;
    put_excerpt(problem, rule.value)
        << " does not look like a path; write " << choices << ", or begin a path with ./";
    return false;
}

bool parse_report(Rule &rule, Output &problem) {
    if (is_on(rule.value))
        return refuse(rule, "names no file; write a path, or - for standard error", problem);
    if (rule.value != "-" && !is_word(rule.value, "stderr"))
        return is_off(rule.value) ||
               parse_path(rule, "off, stderr, /dev/stdout, a name such as run.json", problem);
    rule.number = 1;
    rule.text = "-";
    return true;
}

} // namespace

Text name_of(Key key) {
    return key_names[static_cast<size_t>(key)];
}

bool find_key(Text name, Key &key) {
    for (const Text &candidate : key_names) {
        if (is_word(name, candidate)) {
            key = static_cast<Key>(&candidate - key_names);
            return true;
        }
    }
    return false;
}

bool takes_text(Key key) {
    return key == Key::publish || key == Key::report || key == Key::name;
}

bool parse_value(Rule &rule, Output &problem) {
    if (rule.value.empty()) {
        problem << "the value is missing";
        return false;
    }
    rule.removes = is_word(rule.value, "default");
    if (rule.removes)
        return true;
    switch (rule.key) {
    case Key::enabled:
    case Key::cause:
    case Key::labels:
    case Key::monitor:
        return parse_switch(rule, problem);
    case Key::limit:
        return parse_off(rule) || parse_duration(rule.value, rule.number, problem);
    case Key::interval:
    case Key::stuck:
        return parse_off(rule) || parse_recurring(rule, problem);
    case Key::period:
        return parse_recurring(rule, problem);
    case Key::monitor_delay:
        return rule.value == "0" || parse_duration(rule.value, rule.number, problem);
    case Key::burst:
        return parse_count(rule.value, max_burst, rule.number, problem);
    case Key::slowest:
        return parse_count(rule.value, max_slowest, rule.number, problem);
    case Key::history:
        return is_off(rule.value) || parse_size(rule.value, rule.number, problem);
    case Key::memory:
        return parse_size(rule.value, rule.number, problem);
    case Key::log:
        return parse_choice(rule, "syslog", LogTarget::syslog) ||
               parse_choice(rule, "stderr", LogTarget::standard_error) ||
               parse_choice(rule, "none", LogTarget::none) || is_off(rule.value) ||
               refuse(rule, "is not syslog, stderr or none", problem);
    case Key::clock:
        return parse_choice(rule, "monotonic", ClockChoice::monotonic) ||
               parse_choice(rule, "tsc", ClockChoice::tsc) ||
               refuse(rule, "is not monotonic or tsc", problem);
    case Key::publish:
        if (is_on(rule.value) || is_off(rule.value))
            return parse_switch(rule, problem);
        return parse_path(rule, "on or off", problem);
    case Key::report:
        return parse_report(rule, problem);
    case Key::name:
        return parse_text(rule, max_process_name_size, problem);
    }
    return false;
}

Output &operator<<(Output &out, const Rule &rule) {
    if (!rule.pattern.empty())
        out << rule.pattern << ':';
    return out << name_of(rule.key) << '=' << rule.value;
}

} // namespace latmet::settings
