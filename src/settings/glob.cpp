#include "settings/glob.hpp"

#include "format/utf8.hpp"
#include "settings/words.hpp"

namespace latmet::settings {
namespace {

using format::take_character;

uint32_t take_literal(Text &pattern) {
    if (pattern[0] == '\\' && pattern.size > 1)
        pattern = pattern.after(1);
    return take_character(pattern).code;
}

// Takes a set such as [a-z] from the start of `pattern`, and tests `code` against it. Returns false
// and takes nothing if the set is never closed, so that its [ is an ordinary character.
bool take_set(Text &pattern, uint32_t code, bool &matched) {
    Text rest = pattern.after(1);
    const bool negated = rest.starts_with("!") || rest.starts_with("^");
    rest = rest.after(negated ? 1 : 0);
    bool found = false;
    for (bool first = true; !rest.empty(); first = false) {
        if (rest[0] == ']' && !first) {
            pattern = rest.after(1);
            matched = found != negated;
            return true;
        }
        const uint32_t low = take_literal(rest);
        uint32_t high = low;
        if (rest.size > 1 && rest[0] == '-' && rest[1] != ']') {
            rest = rest.after(1);
            high = take_literal(rest);
        }
        found = found || (code >= low && code <= high);
    }
    return false;
}

bool take_and_match(Text &pattern, uint32_t code) {
    if (pattern[0] == '?') {
        pattern = pattern.after(1);
        return true;
    }
    bool matched = false;
    if (pattern[0] == '[' && take_set(pattern, code, matched))
        return matched;
    return take_literal(pattern) == code;
}

// Whether the pattern looks like "a,b" or "a|b". A comma inside brackets is more likely part of a
// name, as in pair<int,int>.
bool is_list(Text pattern) {
    size_t depth = 0;
    for (size_t i = 0; i < pattern.size; i += pattern[i] == '\\' ? 2U : 1U) {
        const char byte = pattern[i];
        depth += byte == '(' || byte == '<' || byte == '[' ? 1 : 0;
        depth -= (byte == ')' || byte == '>' || byte == ']') && depth != 0 ? 1 : 0;
        if ((byte == ',' && depth == 0) || byte == '|')
            return true;
    }
    return false;
}

} // namespace

Text doubt_about(Text pattern) {
    if (starts_with_quote(pattern))
        return "its quotes are matched too; write it without them";
    if (pattern.starts_with("^") || pattern.ends_with("$") || pattern == ".*")
        return "it is a glob, not a regular expression; * matches any text";
    if (pattern.size > 1 && pattern.ends_with("/") && !pattern.ends_with(" /"))
        return "its last / is matched too; write NAME/* for the rows below one";
    if (is_list(pattern))
        return "it is one name and not a list; give each by itself, or put \\ before a , or | "
               "that is in the name";
    return {};
}

// Only the latest star is ever retried, so no pattern takes exponential time.
bool glob_matches(Text pattern, Text text) {
    bool starred = false;
    Text pattern_after_star;
    Text text_after_star;
    while (!text.empty()) {
        if (pattern.starts_with("*")) {
            starred = true;
            pattern = pattern_after_star = pattern.after(1);
            text_after_star = text;
        } else if (pattern.empty() || !take_and_match(pattern, take_character(text).code)) {
            if (!starred)
                return false;
            take_character(text_after_star);
            pattern = pattern_after_star;
            text = text_after_star;
        }
    }
    while (pattern.starts_with("*"))
        pattern = pattern.after(1);
    return pattern.empty();
}

} // namespace latmet::settings
