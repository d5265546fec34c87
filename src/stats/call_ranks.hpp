// Which slow calls a full list keeps, in a process and in a sum.
//
// The list has the latest calls, and a few of the worst from before those. Half of the few are
// simply the longest. If they all were, a process that had run for months would have no room for
// today's worst call. So the other half are ranked by length and age together.
//
// Neither ranking depends on the present time, so a sum is the same in any order of adding.
#pragma once

#include "stats/snapshot.hpp"

namespace latmet::stats {

constexpr size_t max_worst_calls = 16;

int64_t ended_ms(const auto &slow_call) {
    return slow_call.began_ms + static_cast<int64_t>(slow_call.ns / millisecond);
}

struct CallRank {
    uint64_t ns = 0;
    // A call weighs as much as one of half its length that ended ten minutes later.
    int64_t weight = 0;
};

CallRank rank_of(const auto &slow_call) {
    constexpr int64_t ms_per_bucket = 10 * 60 * 1000 / band_size;
    return {slow_call.ns, ended_ms(slow_call) + bucket_of(slow_call.ns) * ms_per_bucket};
}

// `ranks` are those of the oldest max_worst_calls + 1 calls of a list, oldest first. Returns the
// position of the one to drop. Of two equal calls, that is the older.
size_t call_to_drop(const CallRank *ranks);

} // namespace latmet::stats
