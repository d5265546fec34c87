#include "settings/rule.hpp"

#include "format/numbers.hpp"
#include "settings/parser.hpp"
#include "settings/quantity.hpp"
#include "settings/words.hpp"

namespace latmet::settings {
namespace {

using format::Output;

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

// "0" is left out, since as a duration it is a number that lacks its unit.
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

bool parse_off(Rule &rule) {
    rule.number = never;
    return is_off_word(rule.value);
}

bool parse_duration_or_off(Rule &rule, Output &problem) {
    return parse_off(rule) || parse_duration(rule.value, rule.number, problem);
}

bool parse_duration_or_zero(Rule &rule, Output &problem) {
    return rule.value == "0" || parse_duration(rule.value, rule.number, problem);
}

// A period under 1 ms would keep a thread busy, or flood the log.
bool parse_period(Rule &rule, Output &problem) {
    return parse_duration(rule.value, rule.number, problem) &&
           (rule.number >= millisecond || refuse(rule, "is too short; the least is 1ms", problem));
}

bool parse_period_or_off(Rule &rule, Output &problem) {
    return parse_off(rule) || parse_period(rule, problem);
}

bool parse_line_count(Rule &rule, Output &problem) {
    return parse_count(rule.value, max_burst, rule.number, problem);
}

bool parse_call_count(Rule &rule, Output &problem) {
    return parse_count(rule.value, max_slowest, rule.number, problem);
}

bool parse_bytes(Rule &rule, Output &problem) {
    return parse_size(rule.value, rule.number, problem);
}

bool parse_bytes_or_off(Rule &rule, Output &problem) {
    return is_off(rule.value) || parse_bytes(rule, problem);
}

template <class Choice>
bool choose(Rule &rule, Choice choice, bool is_named) {
    rule.number = static_cast<uint64_t>(choice);
    return is_named;
}

bool parse_stack(Rule &rule, Output &problem) {
    return choose(rule, Stack::off, is_off(rule.value)) ||
           choose(rule, Stack::on, is_on(rule.value)) ||
           choose(rule, Stack::all, is_word(rule.value, "all")) ||
           refuse(rule, "is not off, on or all", problem);
}

bool parse_log_target(Rule &rule, Output &problem) {
    return choose(rule, LogTarget::syslog, is_word(rule.value, "syslog")) ||
           choose(rule, LogTarget::standard_error, is_word(rule.value, "stderr")) ||
           choose(rule, LogTarget::none, is_off(rule.value)) ||
           refuse(rule, "is not syslog, stderr or none", problem);
}

bool parse_wording(Rule &rule, Output &problem) {
    return choose(rule, Wording::text, is_word(rule.value, "text")) ||
           choose(rule, Wording::json, is_word(rule.value, "json")) ||
           refuse(rule, "is not text or json", problem);
}

bool parse_clock(Rule &rule, Output &problem) {
    return choose(rule, ClockChoice::monotonic, is_word(rule.value, "monotonic")) ||
           choose(rule, ClockChoice::tsc, is_word(rule.value, "tsc")) ||
           refuse(rule, "is not monotonic or tsc", problem);
}

// Finds the mistake in "publish=on, limit=1s", which would make a directory named "on, limit=1s".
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

bool parse_name(Rule &rule, Output &problem) {
    return parse_text(rule, max_process_name_size, problem);
}

// Whether the user most likely meant another kind of value than a path, as with "on, please",
// "json", "10s" or ":9100".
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
    const bool starts_with_switch = is_on(word) || is_off(word);
    const bool is_url = rest.starts_with("://");
    const bool is_keyword =
        is_one_of(value, {"y",    "n",   "t",      "f",      "auto",       "always", "all",
                          "null", "nil", "stdout", "stderr", "console",    "syslog", "text",
                          "json", "csv", "html",   "prom",   "prometheus", "-"});
    const Text port = rest.starts_with(":") ? rest.after(1) : value;
    return starts_with_switch || is_url || is_keyword || parse_duration(value, number, unused) ||
           parse_count(port, UINT16_MAX, number, unused);
}

// `choices` lists the key's other values, for the message.
bool parse_path(Rule &rule, Text choices, Output &problem) {
    if (!parse_text(rule, max_path_size, problem))
        return false;
    if (rule.value[0] == '~' || rule.value[0] == '$')
        return refuse(rule, "is not expanded here; write the whole path", problem);
    rule.is_path = !is_no_path(rule.value);
    if (rule.is_path)
        return true;
    put_excerpt(problem, rule.value)
        << " does not look like a path; write " << choices << ", or begin a path with ./";
    return false;
}

bool parse_switch_or_path(Rule &rule, Output &problem) {
    const bool is_switch = is_on(rule.value) || is_off(rule.value);
    return is_switch ? parse_switch(rule, problem) : parse_path(rule, "on or off", problem);
}

bool parse_file_or_off(Rule &rule, Output &problem) {
    if (is_on(rule.value))
        return refuse(rule, "names no file; write a path, or - for standard error", problem);
    if (rule.value != "-" && !is_word(rule.value, "stderr"))
        return is_off(rule.value) ||
               parse_path(rule, "off, stderr, /dev/stdout, a name such as run.json", problem);
    rule.number = 1;
    rule.text = "-";
    return true;
}

struct Setting {
    Text name;
    bool (*parse)(Rule &, Output &);
};

const Setting &setting_of(Key key) {
#define LATMET_SETTING(name, kind, ...) {#name, parse_##kind},
    static constexpr Setting table[] = {LATMET_SETTINGS(LATMET_SETTING)};
#undef LATMET_SETTING
    return table[static_cast<size_t>(key)];
}

} // namespace

Text name_of(Key key) {
    return setting_of(key).name;
}

bool find_key(Text name, Key &key) {
    for (const Key candidate : all_keys) {
        if (is_word(name, name_of(candidate))) {
            key = candidate;
            return true;
        }
    }
    return false;
}

bool takes_text(Key key) {
    const auto parse = setting_of(key).parse;
    return parse == parse_name || parse == parse_switch_or_path || parse == parse_file_or_off;
}

bool parse_value(Rule &rule, Output &problem) {
    if (rule.value.empty()) {
        problem << "the value is missing";
        return false;
    }
    rule.removes = is_word(rule.value, "default");
    return rule.removes || setting_of(rule.key).parse(rule, problem);
}

Output &operator<<(Output &out, const Rule &rule) {
    if (!rule.pattern.empty())
        out << rule.pattern << ':';
    return out << name_of(rule.key) << '=' << rule.value;
}

} // namespace latmet::settings
