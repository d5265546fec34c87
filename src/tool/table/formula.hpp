// Evaluates the formulas of --derive and --fail-if over the rows of a table. formula_lexer splits
// the text into tokens, formula.cpp parses them, formula_tree checks units and computes values, and
// formula_operations defines the operators and functions.
#pragma once

#include "tool/table/formula_lexer.hpp"
#include "tool/table/table.hpp"

namespace latmet::tool {

struct Evaluation {
    std::vector<double> values; // one for each row; NaN is no data
    Unit unit = Unit::number;
    std::vector<size_t> columns_used;
    std::vector<std::string> warnings; // about likely mistakes, such as a missing unit
    bool lacks_counter = false;        // it uses a counter that does not exist, with no default

    void show_warnings() const;
};

// If an operand has no data then neither has the result, unless the other side of && or || decides
// it. A bad formula throws an Error that gives the position of the fault.
Evaluation evaluate(const FormulaText &formula, const Table &table);

// The NAME of 'NAME=FORMULA'.
std::string derived_name(const std::string &definition);
// Adds the column that 'NAME=FORMULA' defines.
Evaluation derive(Table &table, const std::string &definition);

} // namespace latmet::tool
