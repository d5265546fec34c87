// POSIX extended regular expressions, since <regex> adds seconds to each file that uses it.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace test {

// The first group of each match; empty text for a pattern with none.
std::vector<std::string> matches_in(const std::string &text, const std::string &pattern);

// Waits until the text has a match, and gives the first as above.
std::string await_match(const std::function<std::string()> &text, const std::string &pattern);

} // namespace test
