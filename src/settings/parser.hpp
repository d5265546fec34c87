// The settings grammar: [PATTERN:]key=value, separated by ; or line ends, with # comments.
#pragma once

#include "settings/rule.hpp"

namespace latmet::settings {

// Large enough for any of the parser's messages.
using Problem = format::ShortString<400>;

enum class Keys { all, per_site };
enum class Parsed { rule, bad_rule, end };

class Parser {
public:
    Parser(Text text, Keys keys) : text_(text), keys_(keys) {}

    // Reads the next rule, which points into the parser's text. For a bad rule, it writes the
    // position and the reason to `problem`, and the next call goes on after that rule.
    Parsed next(Rule &rule, format::Output &problem);

    // Writes the position of the rule just read, as "line 1, column 7: ".
    void put_position(format::Output &problem) { put_position(rule_start_, problem); }

private:
    void skip_to_rule();
    Text take_until(char stop, bool hash_is_text);
    const char *check(Text head, bool has_value, Rule &rule, format::Output &cause);
    void put_position(const char *place, format::Output &problem);

    Text text_;
    Keys keys_;
    size_t offset_ = 0;
    const char *rule_start_ = nullptr;
    // The last position that was written. The next is counted on from here, not from the start.
    size_t counted_ = 0;
    uint64_t line_ = 1;
    uint64_t column_ = 1;
};

} // namespace latmet::settings
