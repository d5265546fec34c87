#include "stats/call_ranks.hpp"

namespace latmet::stats {
namespace {

constexpr size_t candidate_count = max_worst_calls + 1;

bool is_among_longest(const CallRank *ranks, size_t call) {
    size_t longer = 0;
    for (size_t i = 0; i < candidate_count; i++)
        longer += ranks[i].ns > ranks[call].ns || (ranks[i].ns == ranks[call].ns && i > call);
    return longer < max_worst_calls / 2;
}

} // namespace

size_t call_to_drop(const CallRank *ranks) {
    size_t lightest = candidate_count;
    for (size_t i = 0; i < candidate_count; i++) {
        const bool is_lighter =
            lightest == candidate_count || ranks[i].weight < ranks[lightest].weight;
        if (is_lighter && !is_among_longest(ranks, i))
            lightest = i;
    }
    return lightest;
}

} // namespace latmet::stats
