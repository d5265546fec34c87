// The operators and functions of formulas. Throughout, NaN means no data.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace latmet::tool {

// How the unit of a result follows from those of its arguments.
enum class UnitRule {
    alike,      // the arguments must share a unit, which is the result's too
    sum,        // as `alike`, but a percentage cannot be added to a plain number
    comparison, // the arguments must share a unit, and the result is true or false
    choice,     // as `alike`, for the arguments after the condition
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
    bool takes_no_data = false; // if false, no data in any argument gives no data

    // Calls `apply`. A result that is not finite becomes no data.
    double result(std::span<const double> arguments) const;
};

// These return null for an unknown name. Unary minus has the name "negative".
const Operation *find_operator(std::string_view name);
const Operation *find_function(std::string_view name);
std::vector<std::string> function_names();

} // namespace latmet::tool
