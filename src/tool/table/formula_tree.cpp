#include "tool/table/formula_tree.hpp"

#include <algorithm>

namespace latmet::tool {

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
        multiply(node);
    }
    std::vector<double> constants;
    for (const Index argument : node.arguments)
        constants.push_back(constant(argument));
    node.constant = operation.result(constants);
    return add(std::move(node));
}

// Gives the result the unit that its arguments share. A written number takes that of the others.
void FormulaTree::unify(Node &result, size_t first_argument) {
    const std::span<Index> arguments = std::span(result.arguments).subspan(first_argument);
    const auto firmness = [&](Index index) {
        return std::min(nodes_[index].measure, Measure::time);
    };
    const Node model =
        nodes_[*std::max_element(arguments.begin(), arguments.end(),
                                 [&](Index a, Index b) { return firmness(a) < firmness(b); })];
    for (Index &argument : arguments)
        argument = in_unit_of(argument, model, result.operation->unit_rule);
    result.measure = model.measure == Measure::truth ? Measure::number : model.measure;
    result.time_power = model.time_power;
}

FormulaTree::Index FormulaTree::in_unit_of(Index index, const Node &model, UnitRule rule) {
    const Node node = nodes_[index];
    const auto either_is = [&](Measure measure) {
        return node.measure == measure || model.measure == measure;
    };
    const auto warn_that = [&](const char *text) {
        warnings_.push_back(formula_.place(node.offset) + ": " + text);
    };
    if (node.measure == Measure::bare) {
        check_bare_number(node, model);
    } else if (node.measure == Measure::percentage) {
        if (model.measure == Measure::percent)
            return apply(*find_operator("*"), {index, add({node.offset, Measure::bare, 0, 100})},
                         node.offset);
        if (model.measure == Measure::rescaled)
            throw formula_.fault(node.offset,
                                 "the other side is rescaled, so write this without %");
        if (either_is(Measure::time) || either_is(Measure::count) || either_is(Measure::truth) ||
            (either_is(Measure::number) && rule == UnitRule::sum))
            throw formula_.fault(node.offset, "a percentage of what? Multiply by it, as in "
                                              "new_p99 > 120% * old_p99 or errors > 1% * count");
    } else if (node.time_power != model.time_power && !either_is(Measure::rescaled)) {
        warn_that("only one side is a duration, which counts in nanoseconds");
    } else if (either_is(Measure::percent) &&
               (either_is(Measure::ratio) || either_is(Measure::change))) {
        warn_that("percent runs to 100, and a ratio to 1");
    }
    return index;
}

void FormulaTree::check_bare_number(const Node &number, const Node &model) {
    const double value = number.constant;
    const double size = std::fabs(value);
    std::string advice;
    if (model.time_power == 1 && size > 0)
        advice =
            fmt::format("{0} is taken as nanoseconds; write its unit, as in {0}ms or {0}ns", value);
    else if ((model.measure == Measure::ratio || model.measure == Measure::change) && size > 1)
        advice = fmt::format("{0} is taken as {1:g}%; write {0}% or {1:g}%", value, 100 * value);
    else if (model.measure == Measure::percent && size > 0 && size < 1)
        advice = fmt::format("{0} is taken as {0}%; write {1:g}% or {0}%", value, 100 * value);
    else if (model.measure == Measure::truth && size > 1)
        advice = "the other side is only ever 0 or 1; add parentheses";
    if (!advice.empty())
        warnings_.push_back(formula_.place(number.offset) + ": " + advice);
}

// Products, quotients, powers, and functions whose result has no unit.
void FormulaTree::multiply(Node &result) const {
    const UnitRule rule = result.operation->unit_rule;
    const Node &a = nodes_[result.arguments.front()];
    const Node &b = nodes_[result.arguments.back()];
    const auto count_of = [&](Measure measure) {
        return (a.measure == measure ? 1 : 0) + (b.measure == measure ? 1 : 0);
    };
    const bool is_scaling = rule == UnitRule::product || rule == UnitRule::quotient;
    // As in p99 / 1e6, 100 * slow_ratio and percent / 100.
    const bool converts =
        (rule == UnitRule::quotient && a.time_power == 1 && b.measure == Measure::bare &&
         (b.constant == 1e3 || b.constant == 1e6 || b.constant == 1e9)) ||
        (rule == UnitRule::product && count_of(Measure::time) == 0 &&
         count_of(Measure::percentage) == 0 && (a.constant == 100 || b.constant == 100)) ||
        (count_of(Measure::percent) == 1 && count_of(Measure::bare) == 1);
    if (count_of(Measure::bare) == 2) {
        result.measure = Measure::bare;
    } else if (is_scaling && count_of(Measure::bare) == 1 && count_of(Measure::percentage) == 1) {
        result.measure = Measure::percentage;
    } else if (count_of(Measure::rescaled) != 0 || (is_scaling && converts)) {
        result.measure = Measure::rescaled;
    } else if (rule != UnitRule::number) {
        result.measure = Measure::time;
        if (is_scaling)
            result.time_power = a.time_power + (rule == UnitRule::product ? 1 : -1) * b.time_power;
        else if (rule == UnitRule::square_root || !std::isnan(b.constant))
            result.time_power = a.time_power * (rule == UnitRule::power ? b.constant : 0.5);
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
