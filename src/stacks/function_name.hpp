#pragma once

#include "format/output.hpp"

namespace latmet::stacks {

// A symbol as a programmer would name the function: demangled, and without a compiler's suffix
// such as ".isra.0". It calls malloc.
void put_function_name(format::Output &out, Text symbol);

// A demangled C++ name without its return type, parameters and qualifiers.
void put_without_parameters(format::Output &out, Text name);

} // namespace latmet::stacks
