#pragma once

#include "stats/basics.hpp"

namespace latmet::settings {

// Shell globs, by UTF-8 character in every locale: *, ?, [a-z], [!a-z] and \. A * also matches /.
bool glob_matches(Text pattern, Text text);

} // namespace latmet::settings
