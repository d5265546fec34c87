// The operators and functions of formulas. NaN is no data.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace latmet::tool {

// How the unit of a result follows from those of its arguments.
enum class UnitRule {
    alike,      // they have one unit, and it has that too
    sum,        // the same, for + and -
    comparison, // they have one unit, and it is true or false
    choice,     // as alike, past the condition
    product,
    quotient,
    power,
    square_root,
    truth,
    number
};

struct Operation {
    std::string_view name;
    size_t least_arguments;
    size_t most_arguments;
    UnitRule unit_rule;
    double (*apply)(std::span<const double>);
    bool takes_no_data = false; // or else no data in any argument is the result

    // Whatever is not finite is no data.
    double result(std::span<const double> arguments) const;
};

// Null if there is none. A minus with one argument is "negative".
const Operation *find_operator(std::string_view name);
const Operation *find_function(std::string_view name);
std::vector<std::string> function_names();

} // namespace latmet::tool
