// Splits a formula into tokens.
#pragma once

#include "tool/base/error.hpp"

#include <string_view>
#include <vector>

namespace latmet::tool {

struct Token {
    enum class Kind { number, duration, percentage, name, text, symbol, end };

    Kind kind = Kind::symbol;
    size_t offset = 0; // in bytes, from the start of FormulaText::text
    std::string text;  // as written, but quoted text loses its quotes and escapes
    double number = 0; // nanoseconds for a duration

    // Whether this is that symbol, or that word (such as "and") in any letter case.
    bool is(std::string_view spelling) const;
};

struct FormulaText {
    std::string option; // such as "--derive", for messages
    std::string text;
    size_t start = 0; // the offset at which the formula begins, after any "NAME="

    // The start of a message about that offset, as in: --derive "x=1+": position 5
    std::string place(size_t offset) const;
    Error fault(size_t offset, const std::string &cause) const;
};

std::vector<Token> tokens_of(const FormulaText &formula);

// Whether the text is letters, digits and underscores, and does not begin with a digit.
bool is_identifier(std::string_view text);

} // namespace latmet::tool
