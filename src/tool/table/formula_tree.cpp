#include "tool/table/formula_tree.hpp"

#include <algorithm>

namespace latmet::tool {

namespace {

// The power of time in a result, from the powers `a` and `b` of its first and last arguments.
double time_power_of(UnitRule rule, double a, double b, double exponent) {
    if (rule == UnitRule::product || rule == UnitRule::quotient)
        return rule == UnitRule::product ? a + b : a - b;
    if (rule == UnitRule::square_root)
        return a / 2;
    return std::isnan(exponent) ? 0 : a * exponent;
}

} // namespace

FormulaTree::Index FormulaTree::add(Node node) {
    if (node.measure == Measure::time && node.time_power == 0)
        node.measure = Measure::number;
    nodes_.push_back(std::move(node));
    return nodes_.size() - 1;
}

FormulaTree::Index FormulaTree::literal(const Token &token) {
    if (token.kind == Token::Kind::duration)
        return add({token.offset, Measure::time, 1, token.number});
    if (token.kind == Token::Kind::percentage)
        return add({token.offset, Measure::percentage, 0, token.number / 100});
    return add({token.offset, Measure::bare, 0, token.number});
}

FormulaTree::Index FormulaTree::counter(double value, size_t offset) {
    return add({offset, Measure::count, 0, value});
}

FormulaTree::Index FormulaTree::counter_default(Index value, size_t offset) {
    Node node = nodes_[value];
    node.offset = offset;
    node.measure = Measure::count;
    node.time_power = 0;
    return add(std::move(node));
}

FormulaTree::Index FormulaTree::column(size_t column, bool of_root, size_t offset) {
    static const std::map<Unit, Measure> measures = {
        {Unit::count, Measure::count},   {Unit::duration, Measure::time},
        {Unit::ratio, Measure::ratio},   {Unit::percent, Measure::percent},
        {Unit::growth, Measure::change}, {Unit::change, Measure::change},
        {Unit::number, Measure::number}};
    const Measure measure = measures.at(table_.columns[column].unit);
    return add({offset, measure, measure == Measure::time ? 1.0 : 0.0, NAN, column, of_root});
}

FormulaTree::Index FormulaTree::has_word(size_t column, std::string word, size_t offset) {
    return add({offset, Measure::truth, 0, NAN, column, false, std::move(word)});
}

FormulaTree::Index FormulaTree::apply(const Operation &operation, std::vector<Index> arguments,
                                      size_t offset) {
    Node node{std::min(offset, nodes_[arguments[0]].offset)};
    node.operation = &operation;
    node.arguments = std::move(arguments);
    switch (operation.unit_rule) {
    case UnitRule::alike:
    case UnitRule::sum:
    case UnitRule::choice:
        unify(node, operation.unit_rule == UnitRule::choice ? 1 : 0);
        break;
    case UnitRule::comparison:
        unify(node, 0);
        [[fallthrough]];
    case UnitRule::truth:
        node.measure = Measure::truth;
        node.time_power = 0;
        break;
    default:
        combine_units(node);
    }
    std::vector<double> constants;
    for (const Index argument : node.arguments)
        constants.push_back(constant(argument));
    node.constant = operation.result(constants);
    return add(std::move(node));
}

// Gives `result` the unit that its arguments must share. The first argument that is not a literal
// sets that unit, and the others are checked against it.
void FormulaTree::unify(Node &result, size_t first_argument) {
    const std::span<Index> arguments = std::span(result.arguments).subspan(first_argument);
    const auto authority = [&](Index index) {
        return std::min(nodes_[index].measure, Measure::time);
    };
    const Node reference = nodes_[*std::ranges::max_element(arguments, {}, authority)];
    for (Index &argument : arguments)
        argument = in_unit_of(argument, reference, result.operation->unit_rule);
    result.measure = reference.measure == Measure::truth ? Measure::number : reference.measure;
    result.time_power = reference.time_power;
}

// Checks a node against the unit of `reference`. Returns the node, or a new one that converts it.
FormulaTree::Index FormulaTree::in_unit_of(Index index, const Node &reference, UnitRule rule) {
    const Node node = nodes_[index];
    const auto either_is = [&](Measure measure) {
        return node.measure == measure || reference.measure == measure;
    };
    const auto warn_that = [&](const char *text) {
        warnings_.push_back(formula_.place(node.offset) + ": " + text);
    };
    if (node.measure == Measure::bare) {
        check_bare_number(node, reference);
    } else if (node.measure == Measure::percentage) {
        if (reference.measure == Measure::percent)
            return apply(*find_operator("*"), {index, add({node.offset, Measure::bare, 0, 100})},
                         node.offset);
        if (reference.measure == Measure::rescaled)
            throw formula_.fault(node.offset,
                                 "the other side is rescaled, so write this without %");
        const bool is_absolute =
            either_is(Measure::time) || either_is(Measure::count) || either_is(Measure::truth);
        if (is_absolute || (either_is(Measure::number) && rule == UnitRule::sum))
            throw formula_.fault(node.offset, "a percentage of what? Multiply by it, as in "
                                              "new_p99 > 120% * old_p99 or errors > 1% * count");
    } else if (node.time_power != reference.time_power && !either_is(Measure::rescaled)) {
        warn_that("only one side is a duration, which counts in nanoseconds");
    } else if (either_is(Measure::percent) &&
               (either_is(Measure::ratio) || either_is(Measure::change))) {
        warn_that("percent runs to 100, and a ratio to 1");
    }
    return index;
}

// Warns if a number with no unit was probably meant in another unit than that of `reference`.
void FormulaTree::check_bare_number(const Node &number, const Node &reference) {
    const double value = number.constant;
    const double size = std::fabs(value);
    std::string advice;
    if (reference.time_power == 1 && size > 0)
        advice =
            fmt::format("{0} is taken as nanoseconds; write its unit, as in {0}ms or {0}ns", value);
    else if ((reference.measure == Measure::ratio || reference.measure == Measure::change) &&
             size > 1)
        advice = fmt::format("{0} is taken as {1:g}%; write {0}% or {1:g}%", value, 100 * value);
    else if (reference.measure == Measure::percent && size > 0 && size < 1)
        advice = fmt::format("{0} is taken as {0}%; write {1:g}% or {0}%", value, 100 * value);
    else if (reference.measure == Measure::truth && size > 1)
        advice = "the other side is only ever 0 or 1; add parentheses";
    if (!advice.empty())
        warnings_.push_back(formula_.place(number.offset) + ": " + advice);
}

// Works out the unit of a product, a quotient, a power, or a function such as log.
void FormulaTree::combine_units(Node &result) const {
    const UnitRule rule = result.operation->unit_rule;
    const Node &a = nodes_[result.arguments.front()];
    const Node &b = nodes_[result.arguments.back()];
    const auto either_is = [&](Measure measure) {
        return a.measure == measure || b.measure == measure;
    };
    const bool is_scaling = rule == UnitRule::product || rule == UnitRule::quotient;
    const bool scales_by_literal = is_scaling && either_is(Measure::bare);
    // The ways in which a formula converts a unit itself: p99 / 1e6, 100 * slow_ratio, percent /
    // 100.
    const bool converts_time = rule == UnitRule::quotient && a.time_power == 1 &&
                               b.measure == Measure::bare &&
                               (b.constant == 1e3 || b.constant == 1e6 || b.constant == 1e9);
    const bool converts_ratio = rule == UnitRule::product && !either_is(Measure::time) &&
                                !either_is(Measure::percentage) &&
                                (a.constant == 100 || b.constant == 100);
    const bool converts_percent = scales_by_literal && either_is(Measure::percent);
    if (a.measure == Measure::bare && b.measure == Measure::bare) {
        result.measure = Measure::bare;
    } else if (scales_by_literal && either_is(Measure::percentage)) {
        result.measure = Measure::percentage;
    } else if (either_is(Measure::rescaled) || converts_time || converts_ratio ||
               converts_percent) {
        result.measure = Measure::rescaled;
    } else if (rule != UnitRule::number) {
        result.measure = Measure::time; // add() makes it a plain number if its power is 0
        result.time_power = time_power_of(rule, a.time_power, b.time_power, b.constant);
    }
}

Unit FormulaTree::unit(Index node) const {
    if (nodes_[node].time_power == 1)
        return Unit::duration;
    if (nodes_[node].measure == Measure::percentage)
        return Unit::ratio;
    return nodes_[node].measure == Measure::percent ? Unit::percent : Unit::number;
}

double FormulaTree::value(const Node &node, const Row &row) const {
    if (node.column == no_index)
        return node.constant;
    const Cell &cell = (node.of_root ? table_.rows[row.root] : row).cells[node.column];
    if (node.word)
        return *node.word == (cell.word != nullptr ? cell.word : "") ? 1 : 0;
    return cell.number;
}

std::vector<double> FormulaTree::values(Index node) const {
    std::vector<double> results;
    std::vector<double> known(nodes_.size());
    std::vector<double> arguments;
    for (const Row &row : table_.rows) {
        for (Index i = 0; i <= node; i++) {
            arguments.clear();
            for (const Index argument : nodes_[i].arguments)
                arguments.push_back(known[argument]);
            known[i] =
                arguments.empty() ? value(nodes_[i], row) : nodes_[i].operation->result(arguments);
        }
        results.push_back(known[node]);
    }
    return results;
}

} // namespace latmet::tool
