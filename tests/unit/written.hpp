// Captures formatted output as a string, for unit tests.
#pragma once

#include "format/output.hpp"

#include <string>

namespace test {

// What `out << value` writes.
template <class Value>
std::string written(const Value &value) {
    latmet::format::ShortString<4096> out;
    out << value;
    return out.terminated();
}

} // namespace test
