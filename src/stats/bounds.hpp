// The limits on rows, depth, spans and memory, in the words that the log and the reports both use.
#pragma once

#include "stats/snapshot.hpp"

namespace latmet::stats {

enum class Bound : uint8_t { rows, depth, spans, memory };

struct BoundWords {
    const char *name;
    uint64_t Health::*calls;
    // Each of these two texts must fit one line of a report that is 80 columns wide.
    const char *effect;
    const char *way_out;
};

inline constexpr BoundWords bound_words[] = {
    {"rows", &Health::overflow_rows, "new rows and counters fall into (other)",
     "put what varies in a label, and keep scopes out of deep recursion"},
    {"depth", &Health::overflow_depth, "scopes nested more than 100 deep fall into (other)",
     "keep scopes out of deep recursion"},
    {"spans", &Health::overflow_spans,
     "past 65,536 open, spans are unlisted, and each ended copy counts",
     "end or cancel every span"},
    {"memory", &Health::overflow_memory,
     "percentiles may be coarser, and labels, steps or rows left out", "raise the memory setting"},
};

// Memory that the kernel refuses is counted in `failures` too, and no setting would help with that.
inline const char *way_out_of(const BoundWords &bound, const Health &health) {
    const bool kernel_may_have_refused =
        bound.calls == &Health::overflow_memory && health.failures != 0;
    return kernel_may_have_refused ? "raise the limit that the program's log names" : bound.way_out;
}

constexpr size_t bound_count = sizeof bound_words / sizeof bound_words[0];

} // namespace latmet::stats
