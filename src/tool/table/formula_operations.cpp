#include "tool/table/formula_operations.hpp"

#include "tool/table/table.hpp"

#include <algorithm>
#include <cmath>

namespace latmet::tool {
namespace {

using Values = std::span<const double>;
using enum UnitRule;

bool differ(double a, double b) {
    return exceeds(a, b) || exceeds(b, a);
}

double number_of(bool holds) {
    return holds ? 1 : 0;
}

// || and &&. If either side equals `deciding` then so does the result, even if the other side has
// no data.
double logical(Values x, bool deciding) {
    for (const double side : x) {
        if (!std::isnan(side) && (side != 0) == deciding)
            return number_of(deciding);
    }
    return std::isnan(x[0]) || std::isnan(x[1]) ? NAN : number_of(!deciding);
}

double choose(Values x) {
    return std::isnan(x[0]) ? NAN : x[x[0] != 0 ? 1 : 2];
}

constexpr Operation operators[] = {
    {"||", 2, 2, truth, [](Values x) { return logical(x, true); }, true},
    {"&&", 2, 2, truth, [](Values x) { return logical(x, false); }, true},
    {"!", 1, 1, truth, [](Values x) { return number_of(x[0] == 0); }},
    {"<", 2, 2, comparison, [](Values x) { return number_of(exceeds(x[1], x[0])); }},
    {">", 2, 2, comparison, [](Values x) { return number_of(exceeds(x[0], x[1])); }},
    {"<=", 2, 2, comparison, [](Values x) { return number_of(!exceeds(x[0], x[1])); }},
    {">=", 2, 2, comparison, [](Values x) { return number_of(!exceeds(x[1], x[0])); }},
    {"==", 2, 2, comparison, [](Values x) { return number_of(!differ(x[0], x[1])); }},
    {"!=", 2, 2, comparison, [](Values x) { return number_of(differ(x[0], x[1])); }},
    {"+", 2, 2, sum, [](Values x) { return x[0] + x[1]; }},
    {"-", 2, 2, sum, [](Values x) { return x[0] - x[1]; }},
    {"negative", 1, 1, alike, [](Values x) { return -x[0]; }},
    {"*", 2, 2, product, [](Values x) { return x[0] * x[1]; }},
    {"/", 2, 2, quotient, [](Values x) { return x[0] / x[1]; }},
    {"^", 2, 2, power, [](Values x) { return std::pow(x[0], x[1]); }},
};

constexpr Operation functions[] = {
    {"abs", 1, 1, alike, [](Values x) { return std::fabs(x[0]); }},
    {"sqrt", 1, 1, square_root, [](Values x) { return std::sqrt(x[0]); }},
    {"exp", 1, 1, number, [](Values x) { return std::exp(x[0]); }},
    {"ln", 1, 1, number, [](Values x) { return std::log(x[0]); }},
    {"log", 1, 1, number, [](Values x) { return std::log(x[0]); }},
    {"log2", 1, 1, number, [](Values x) { return std::log2(x[0]); }},
    {"log10", 1, 1, number, [](Values x) { return std::log10(x[0]); }},
    {"floor", 1, 1, alike, [](Values x) { return std::floor(x[0]); }},
    {"ceil", 1, 1, alike, [](Values x) { return std::ceil(x[0]); }},
    {"round", 1, 1, alike, [](Values x) { return std::round(x[0]); }},
    {"pow", 2, 2, power, [](Values x) { return std::pow(x[0], x[1]); }},
    {"min", 1, SIZE_MAX, alike, [](Values x) { return *std::ranges::min_element(x); }},
    {"max", 1, SIZE_MAX, alike, [](Values x) { return *std::ranges::max_element(x); }},
    {"if", 3, 3, choice, choose, true},
};

const Operation *find_in(std::span<const Operation> operations, std::string_view name) {
    for (const Operation &operation : operations) {
        if (operation.name == name)
            return &operation;
    }
    return nullptr;
}

} // namespace

double Operation::result(Values arguments) const {
    if (!takes_no_data && std::ranges::any_of(arguments, [](double x) { return std::isnan(x); }))
        return NAN;
    const double value = apply(arguments);
    // Adding zero turns -0 into 0.
    return std::isfinite(value) ? value + 0.0 : NAN;
}

const Operation *find_operator(std::string_view name) {
    return find_in(operators, name);
}

const Operation *find_function(std::string_view name) {
    return find_in(functions, name);
}

std::vector<std::string> function_names() {
    std::vector<std::string> names;
    for (const Operation &function : functions)
        names.emplace_back(function.name);
    return names;
}

} // namespace latmet::tool
