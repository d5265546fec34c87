// Matches POSIX extended regular expressions. <regex> would add seconds to each file's compilation.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace test {

// Returns the first group of each match, or empty text for each if the pattern has no group.
std::vector<std::string> matches_in(const std::string &text, const std::string &pattern);

// Waits until `text()` has a match, and returns that match's first group.
std::string await_match(const std::function<std::string()> &text, const std::string &pattern);

} // namespace test
