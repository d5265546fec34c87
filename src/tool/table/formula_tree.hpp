// The syntax tree of a formula. Each node knows its unit, so that a slip such as "p99 > 20", with
// no "ms", gets a message.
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

    // Each of these adds a node and returns its index. `offset` is the place in the formula that a
    // message about the node points to.
    Index literal(const Token &token);
    Index counter(double value, size_t offset);
    Index counter_default(Index value, size_t offset);
    Index column(size_t column, bool of_root, size_t offset);
    Index has_word(size_t column, std::string word, size_t offset);
    // Throws an Error for units that cannot go together, and adds a warning for suspect ones.
    Index apply(const Operation &operation, std::vector<Index> arguments, size_t offset);

    // The node's value, or NaN if that depends on the row.
    double constant(Index node) const { return nodes_[node].constant; }
    bool is_truth(Index node) const { return nodes_[node].measure == Measure::truth; }
    Unit unit(Index node) const;
    // The node's value for each row of the table.
    std::vector<double> values(Index node) const;
    const std::vector<std::string> &warnings() const { return warnings_; }

private:
    // A node's unit. The first two are for literals, which take on the unit of what they are
    // compared with; unify() relies on their coming before `time`.
    enum class Measure {
        bare,       // written as a number, with no unit
        percentage, // written with %; its value is a ratio
        time,       // nanoseconds, raised to Node::time_power
        count,
        ratio,   // from 0 to 1
        change,  // 0.25 is a quarter more
        percent, // from 0 to 100
        truth,
        number,
        rescaled // converted by the formula itself, as in p99 / 1e6
    };

    struct Node {
        size_t offset = 0;
        Measure measure = Measure::number;
        double time_power = 0;
        double constant = NAN;
        size_t column = no_index;
        bool of_root = false;                 // read `column` in the row's top-level ancestor
        std::optional<std::string> word = {}; // if set, the value is whether `column` holds this
        const Operation *operation = nullptr;
        std::vector<Index> arguments = {};
    };

    Index add(Node node);
    void unify(Node &result, size_t first_argument);
    Index in_unit_of(Index index, const Node &reference, UnitRule rule);
    void check_bare_number(const Node &number, const Node &reference);
    void combine_units(Node &result) const;
    double value(const Node &node, const Row &row) const;

    const FormulaText &formula_;
    const Table &table_;
    std::vector<Node> nodes_; // a node's arguments come before it
    std::vector<std::string> warnings_;
};

} // namespace latmet::tool
