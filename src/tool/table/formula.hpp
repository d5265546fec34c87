#pragma once

#include "tool/table/formula_lexer.hpp"
#include "tool/table/table.hpp"

namespace latmet::tool {

struct Evaluation {
    std::vector<double> values; // one for each row; NaN is no data
    Unit unit = Unit::number;
    std::vector<size_t> columns_used;
    std::vector<std::string> warnings; // where it may not mean what was meant
    bool lacks_counter = false;

    void show_warnings() const;
};

// No data spreads to the result, unless the other side of && or || settles it. A bad formula is an
// Error with its position.
Evaluation evaluate(const FormulaText &formula, const Table &table);

std::string derived_name(const std::string &definition);
// Adds the column that 'NAME=FORMULA' defines.
Evaluation derive(Table &table, const std::string &definition);

} // namespace latmet::tool
