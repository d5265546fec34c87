#include "tool/table/formula_lexer.hpp"

#include "format/utf8.hpp"
#include "settings/parser.hpp"
#include "settings/quantity.hpp"
#include "settings/words.hpp"
#include "tool/base/text.hpp"

#include <algorithm>
#include <charconv>

namespace latmet::tool {
namespace {

using Kind = Token::Kind;

// A symbol comes before any symbol that is a prefix of it.
constexpr std::string_view symbols[] = {"&&", "||", "<=", ">=", "==", "!=", "<", ">", "+", "-",
                                        "*",  "/",  "^",  "!",  "(",  ")",  ",", "?", ":"};

bool is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

bool is_name_byte(char byte) {
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || byte == '_' ||
           is_digit(byte);
}

size_t name_size(std::string_view text) {
    return static_cast<size_t>(std::ranges::find_if_not(text, is_name_byte) - text.begin());
}

size_t blank_size(std::string_view text) {
    return text.size() - settings::trim_start(text_of(text)).size;
}

// The message for text that begins with no token.
std::string complaint_about(std::string_view text) {
    Text characters = text_of(text);
    const std::string_view first = view_of(format::take_character(characters).bytes);
    if (text.starts_with("=>") || text.starts_with("=<"))
        return fmt::format("{} is no operator; write {}=", excerpt(text.substr(0, 2)), text[1]);
    if (first == "=" || first == "&" || first == "|")
        return fmt::format("{0} is no operator; write {1}{1}", excerpt(first), first);
    if (first == "%")
        return "% is no operator; it only follows a number, as in 5%";
    if (first == "“" || first == "”" || first == "‘" || first == "’")
        return excerpt(first) + " is a typographic quote; write \" or '";
    return excerpt(first) + " has no meaning in a formula";
}

class Lexer {
public:
    explicit Lexer(const FormulaText &formula) : formula_(formula), offset_(formula.start) {}

    std::vector<Token> all() {
        std::vector<Token> tokens;
        for (skip_blanks(); !rest().empty(); skip_blanks())
            tokens.push_back(next());
        return tokens;
    }

private:
    std::string_view rest() const { return std::string_view(formula_.text).substr(offset_); }

    void skip_blanks() {
        offset_ += blank_size(rest());
        for (; rest().starts_with('\n') || rest().starts_with('\r'); offset_ += blank_size(rest()))
            offset_++;
    }

    Token take(Kind kind, size_t size, double number = 0) {
        Token token{kind, offset_, std::string(rest().substr(0, size)), number};
        offset_ += size;
        return token;
    }

    Token next() {
        const std::string_view text = rest();
        if (is_digit(text[0]) || (text.size() > 1 && text[0] == '.' && is_digit(text[1])))
            return number();
        if (is_name_byte(text[0]))
            return take(Kind::name, name_size(text));
        if (text[0] == '"' || text[0] == '\'')
            return quoted();
        for (const std::string_view symbol : symbols) {
            if (text.starts_with(symbol))
                return take(Kind::symbol, symbol.size());
        }
        throw formula_.fault(offset_, complaint_about(text));
    }

    // A word after a number is its unit, even after a space, so "5 min" is a duration. The
    // exceptions are "and" and "or".
    Token number() {
        const std::string_view text = rest();
        double value = 0;
        const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
        if (error != std::errc())
            throw formula_.fault(offset_, "the number is out of range");
        const auto digits = static_cast<size_t>(end - text.data());
        // Refuse "1,000", which among a function's arguments would silently be two numbers.
        if (text.size() > digits + 2 && text.substr(digits).starts_with(",0") &&
            is_digit(text[digits + 2]))
            throw formula_.fault(
                offset_ + digits,
                "this comma is ambiguous; write a thousand as 1000, and a fraction as 1.05");
        const size_t unit_start = digits + blank_size(text.substr(digits));
        const std::string_view after = text.substr(unit_start);
        // The micro sign and the Greek letter mu look alike, and each takes two bytes.
        const size_t micro_size = after.starts_with("µ") || after.starts_with("\u03bc") ? 2 : 0;
        const size_t unit_size = micro_size + name_size(after.substr(micro_size));
        const Text word = text_of(after).first(unit_size);
        if (after.starts_with('%'))
            return take(Kind::percentage, unit_start + 1, value);
        if (word.empty() || settings::is_word(word, "and") || settings::is_word(word, "or"))
            return take(Kind::number, digits, value);
        const size_t size = unit_start + unit_size;
        uint64_t ns = 0;
        settings::Problem problem;
        if (!settings::parse_duration(text_of(text.substr(0, size)), ns, problem))
            throw formula_.fault(offset_, std::string(view_of(problem.text())));
        return take(Kind::duration, size, static_cast<double>(ns));
    }

    Token quoted() {
        const std::string_view text = rest();
        Token token{Kind::text, offset_, {}, 0};
        for (size_t i = 1; i < text.size(); i++) {
            if (text[i] == text[0]) {
                offset_ += i + 1;
                return token;
            }
            if (text[i] == '\\' && i + 1 < text.size())
                i++;
            token.text += text[i];
        }
        throw formula_.fault(offset_, "this quote is never closed");
    }

    const FormulaText &formula_;
    size_t offset_;
};

} // namespace

bool Token::is(std::string_view spelling) const {
    return (kind == Kind::symbol || kind == Kind::name) &&
           settings::is_word(text_of(text), text_of(spelling));
}

std::string FormulaText::place(size_t offset) const {
    size_t position = 1;
    for (Text before = text_of(text).first(offset); !before.empty(); position++)
        format::take_character(before);
    return fmt::format("{} {}: position {}", option, excerpt(text), position);
}

Error FormulaText::fault(size_t offset, const std::string &cause) const {
    return Error("{}: {}", place(offset), cause);
}

std::vector<Token> tokens_of(const FormulaText &formula) {
    return Lexer(formula).all();
}

bool is_identifier(std::string_view text) {
    return !text.empty() && !is_digit(text[0]) && name_size(text) == text.size();
}

} // namespace latmet::tool
