// Parses what a user chooses to see: a window, a filter, or a number of levels or frames.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace latmet::tool {

// The period that a view's figures cover.
struct Window {
    std::string name;                    // as typed
    uint64_t length_ns = 0;              // 0 for the last two snapshots; UINT64_MAX for all
    std::optional<int64_t> from_ms = {}; // a start time, instead of a length

    // Takes a duration, an ISO 8601 time or "all". Anything else throws an Error that names
    // `option`.
    static Window parse(const std::string &text, std::string_view option);

    bool is_latest() const { return length_ns == 0 && !from_ms; }
    bool is_all() const { return length_ns == UINT64_MAX; }
    int64_t begin_ms(int64_t end_ms) const;
};

// The windows that a user can step through, shortest first.
const std::vector<std::string> &offered_windows();
constexpr const char *usual_window = "1m";

// Turns a typed filter into two globs: the text itself, as --filter would take it, and one for any
// path that contains the text in any letter case, in any script. Leading and trailing spaces are
// ignored.
std::vector<std::string> filters_for(std::string_view typed);

// Says why the filters have left a list empty. `noun` is what the list holds, such as "timer".
std::string worded_no_match(std::string_view noun, const std::vector<std::string> &filters);

// A whole number of 1 or more. Anything else throws an Error that names `option`.
unsigned parse_positive(std::string_view text, std::string_view option);

} // namespace latmet::tool
