#pragma once

#include "stats/basics.hpp"

namespace latmet::settings {

// Shell globs, by UTF-8 character in every locale: *, ?, [a-z], [!a-z] and \. A * also matches /.
bool glob_matches(Text pattern, Text text);

// Why a pattern that is valid is probably not what was meant; empty if there is no reason.
Text doubt_about(Text pattern);

} // namespace latmet::settings
