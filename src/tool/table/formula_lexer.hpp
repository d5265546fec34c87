// Splits a formula into tokens.
#pragma once

#include "tool/base/error.hpp"

#include <string_view>
#include <vector>

namespace latmet::tool {

struct Token {
    enum class Kind { number, duration, percentage, name, text, symbol, end };

    Kind kind = Kind::symbol;
    size_t offset = 0;
    std::string text;  // as written; of quoted text, what it stands for
    double number = 0; // nanoseconds for a duration

    // A symbol, or a word such as "and" in any letter case.
    bool is(std::string_view spelling) const;
};

struct FormulaText {
    std::string option; // where it was given, for messages
    std::string text;
    size_t start = 0; // past a "NAME="

    // '--derive "x=1+": position 5'
    std::string place(size_t offset) const;
    Error fault(size_t offset, const std::string &cause) const;
};

std::vector<Token> tokens_of(const FormulaText &formula);

// Letters, digits and underscores, and no digit first.
bool is_identifier(std::string_view text);

} // namespace latmet::tool
