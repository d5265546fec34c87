// What a reader types into top or the page.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace latmet::tool {

// The time that a view's figures cover.
struct Window {
    std::string name;                    // as typed
    uint64_t length_ns = 0;              // 0 for the latest two snapshots, UINT64_MAX for all
    std::optional<int64_t> from_ms = {}; // in place of a length

    // A duration, an ISO 8601 time, or "all". Anything else is an Error that names `option`.
    static Window parse(const std::string &text, std::string_view option);

    bool is_latest() const { return length_ns == 0 && !from_ms; }
    bool is_all() const { return length_ns == UINT64_MAX; }
    int64_t begin_ms(int64_t end_ms) const;
};

// From the shortest.
const std::vector<std::string> &offered_windows();
constexpr const char *usual_window = "1m";

// Globs for the paths that --filter would give for this text, and those that contain it in any
// case. Spaces round it do not count.
std::vector<std::string> filters_for(std::string_view typed);

} // namespace latmet::tool
