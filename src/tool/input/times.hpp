#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace latmet::tool {

// ISO 8601, to milliseconds since the Unix epoch. The seconds or the whole time of day may be left
// out, and with no zone the time is local.
std::optional<int64_t> parse_time(std::string_view text);

// As in the settings. A bad one is an Error that names `option`.
uint64_t parse_duration(std::string_view text, std::string_view option);

// One of the two, as for --since.
struct TimeOrDuration {
    std::optional<int64_t> time_ms;
    uint64_t ns = 0;
};
TimeOrDuration parse_time_or_duration(std::string_view text, std::string_view option);

} // namespace latmet::tool
