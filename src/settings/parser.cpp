#include "settings/parser.hpp"

#include "format/numbers.hpp"
#include "format/utf8.hpp"
#include "settings/quantity.hpp"
#include "settings/words.hpp"

namespace latmet::settings {
namespace {

using format::Output;

bool ends_line(char byte) {
    return byte == '\n' || byte == '\r';
}

bool has_nul(Text text) {
    return memchr(text.data, '\0', text.size) != nullptr;
}

Text key_name_in(Text head) {
    size_t start = head.size;
    while (start > 0 && head[start - 1] != ':')
        start--;
    return head.after(start);
}

void put_keys(Output &out, Keys keys) {
    for (const Key key : all_keys) {
        if (keys == Keys::all || is_per_site(key))
            out << (key == all_keys[0] ? "" : ", ") << name_of(key);
    }
}

} // namespace

Parsed Parser::next(Rule &rule, Output &problem) {
    skip_to_rule();
    if (offset_ == text_.size)
        return Parsed::end;
    rule = {};
    rule_start_ = text_.data + offset_;
    const Text head = take_until('=', true);
    const bool has_value = text_.after(offset_).starts_with("=");
    if (has_value) {
        offset_++;
        const bool known = find_key(trim(key_name_in(head)), rule.key);
        rule.value = take_until(';', known && takes_text(rule.key));
    }
    Problem cause;
    const char *place = check(head, has_value, rule, cause);
    if (place == nullptr)
        return Parsed::rule;
    put_position(place, problem);
    problem << cause.text();
    return Parsed::bad_rule;
}

void Parser::skip_to_rule() {
    for (bool in_comment = false; offset_ < text_.size; offset_++) {
        offset_ = text_.size - trim_start(text_.after(offset_)).size;
        if (offset_ == text_.size)
            return;
        const char byte = text_[offset_];
        in_comment = (in_comment || byte == '#') && !ends_line(byte);
        if (!in_comment && !ends_line(byte) && byte != ';')
            return;
    }
}

// Takes the text up to `stop`, a comment or the end of the rule. With `hash_is_text`, a # starts a
// comment only after a blank.
Text Parser::take_until(char stop, bool hash_is_text) {
    const size_t start = offset_;
    for (; offset_ < text_.size; offset_++) {
        const char byte = text_[offset_];
        if (byte == stop || byte == ';' || ends_line(byte))
            break;
        const bool after_blank =
            text_.first(offset_).ends_with(" ") || text_.first(offset_).ends_with("\t");
        if (byte == '#' && (!hash_is_text || after_blank))
            break;
    }
    return trim(text_.first(offset_).after(start));
}

// Fills in `rule` from `head`, which is the text before the =, and returns null. For a bad rule, it
// writes the reason to `cause` and returns the place of the fault.
const char *Parser::check(Text head, bool has_value, Rule &rule, Output &cause) {
    if (has_nul(head) || has_nul(rule.value)) {
        cause << "there is a NUL byte; save the settings as UTF-8, not UTF-16";
        return head.data;
    }
    if (!has_value) {
        put_excerpt(cause, head) << " has no =; write [PATTERN:]key=value";
        return head.data;
    }
    const Text after_colon = key_name_in(head);
    const Text key_name = trim(after_colon);
    if (!find_key(key_name, rule.key)) {
        put_excerpt(cause, key_name) << " is not a key; the keys are ";
        put_keys(cause, keys_);
        return key_name.data;
    }
    if (!is_per_site(rule.key) && keys_ == Keys::per_site) {
        cause << name_of(rule.key)
              << " cannot be set from outside the process; the keys that can are ";
        put_keys(cause, keys_);
        return key_name.data;
    }
    if (after_colon.size < head.size) {
        rule.pattern = trim(head.first(head.size - after_colon.size - 1));
        if (!is_per_site(rule.key))
            cause << name_of(rule.key) << " is for the whole process, and takes no pattern";
        else if (rule.pattern.empty())
            cause << "the pattern before the : is missing";
        else if (rule.pattern.size > max_pattern_size)
            cause << "the pattern is longer than " << format::Whole{max_pattern_size} << " bytes";
        if (!cause.text().empty())
            return head.data;
    }
    cause << name_of(rule.key) << ": ";
    return parse_value(rule, cause) ? nullptr : rule.value.data;
}

void Parser::put_position(const char *place, Output &problem) {
    Text before = text_.first(static_cast<size_t>(place - text_.data)).after(counted_);
    counted_ += before.size;
    while (!before.empty()) {
        const uint32_t code = format::take_character(before).code;
        if (code == '\n' || (code == '\r' && !before.starts_with("\n"))) {
            line_++;
            column_ = 1;
        } else if (code != 0xfeff) {
            column_++;
        }
    }
    problem << "line " << format::Whole{line_} << ", column " << format::Whole{column_} << ": ";
}

} // namespace latmet::settings
