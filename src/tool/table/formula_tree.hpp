// A formula as a tree whose nodes know their units, so that a slip in units gets a message.
#pragma once

#include "tool/table/formula_lexer.hpp"
#include "tool/table/formula_operations.hpp"
#include "tool/table/table.hpp"

namespace latmet::tool {

class FormulaTree {
public:
    using Index = size_t;

    FormulaTree(const FormulaText &formula, const Table &table)
        : formula_(formula), table_(table) {}

    // Each adds a node. `offset` is where a message about it points.
    Index literal(const Token &token);
    Index counter(double value, size_t offset);
    Index counter_default(Index value, size_t offset);
    Index column(size_t column, bool of_root, size_t offset);
    Index has_word(size_t column, std::string word, size_t offset);
    // Units that cannot go together are an Error, and those that are merely suspect a warning.
    Index apply(const Operation &operation, std::vector<Index> arguments, size_t offset);

    // NaN if it depends on the row.
    double constant(Index node) const { return nodes_[node].constant; }
    bool is_truth(Index node) const { return nodes_[node].measure == Measure::truth; }
    Unit unit(Index node) const;
    // For each row of the table.
    std::vector<double> values(Index node) const;
    const std::vector<std::string> &warnings() const { return warnings_; }

private:
    enum class Measure {
        bare,       // written as a number, with no unit
        percentage, // written with %; its value is a ratio
        time,       // to the power `time_power`
        count,
        ratio,   // from 0 to 1
        change,  // 0.25 is a quarter more
        percent, // from 0 to 100
        truth,
        number,
        rescaled // the formula has converted its unit
    };

    struct Node {
        size_t offset = 0;
        Measure measure = Measure::number;
        double time_power = 0;
        double constant = NAN;
        size_t column = no_index;
        bool of_root = false;
        std::optional<std::string> word = {}; // it is whether the column holds this
        const Operation *operation = nullptr;
        std::vector<Index> arguments = {};
    };

    Index add(Node node);
    void unify(Node &result, size_t first_argument);
    Index in_unit_of(Index index, const Node &model, UnitRule rule);
    void check_bare_number(const Node &number, const Node &model);
    void multiply(Node &result) const;
    double value(const Node &node, const Row &row) const;

    const FormulaText &formula_;
    const Table &table_;
    std::vector<Node> nodes_; // arguments come before what uses them
    std::vector<std::string> warnings_;
};

} // namespace latmet::tool
