// What the rules that a snapshot lists make of a setting.
#pragma once

#include "settings/rule.hpp"
#include "tool/model/snapshot.hpp"

#include <optional>

namespace latmet::tool {

// The value that the strongest rule gives to the key, for the row `path` if it is a key for rows.
std::optional<uint64_t> value_in(const std::vector<Rule> &rules, settings::Key key,
                                 std::string_view path = {});

// Whether the glob matches the path or its last name.
bool matches_row(std::string_view glob, std::string_view path);

} // namespace latmet::tool
