// What is or was wrong with the targets of a command that reads them once, such as report.
#pragma once

#include "tool/input/load.hpp"
#include "tool/view/overview.hpp"

namespace latmet::tool {

struct Findings {
    std::vector<Alarm> alarms;
    std::vector<Mark> marks;
    std::vector<Wording> notices; // of what happened lately, and how to see it
};

// How much of a service's past to show when the range has no ends.
enum class Reach {
    last_crash, // if it was in the last hour; a notice tells of the rest
    epoch
};

// `sources` are the snapshots that were loaded from the targets for that range. The alarms are as
// of the range's end, and are followed by those of the range's past.
Findings findings_of(const std::vector<std::string> &targets, const Range &range,
                     const std::vector<Snapshot> &sources, Reach reach);

// The range that shows the targets' recent trouble. It has no ends unless a service was restarted
// since, which has taken that trouble out of its totals.
Range range_of_trouble(const std::vector<std::string> &targets);

} // namespace latmet::tool
