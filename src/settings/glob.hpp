#pragma once

#include "stats/basics.hpp"

namespace latmet::settings {

// Matches a shell glob, with *, ?, [a-z], [!a-z] and backslash escapes. Unlike in a shell, * also
// matches /. A character is a UTF-8 character in every locale.
bool glob_matches(Text pattern, Text text);

// Says why a valid pattern is probably a mistake. Returns empty text if the pattern looks right.
Text doubt_about(Text pattern);

} // namespace latmet::settings
