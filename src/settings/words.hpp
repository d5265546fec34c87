// Words as people type them, read the same in every locale.
#pragma once

#include "stats/basics.hpp"

namespace latmet::settings {

// These drop blanks, and also the byte order marks and no-break spaces that editors add unseen.
Text trim_start(Text text);
Text trim(Text text);

// Whether `text` is `word` in any letter case. `word` must be in lower case.
bool is_word(Text text, Text word);

// The quote may be straight or typographic.
bool starts_with_quote(Text text);

} // namespace latmet::settings
