// Words as people type them, read the same in every locale.
#pragma once

#include "stats/basics.hpp"

namespace latmet::settings {

// Also drops byte order marks and no-break spaces, which editors add unseen.
Text trim_start(Text text);
Text trim(Text text);

// Compares with a lower-case word, whatever the case of `text`.
bool is_word(Text text, Text word);

// Straight or typographic.
bool starts_with_quote(Text text);

} // namespace latmet::settings
