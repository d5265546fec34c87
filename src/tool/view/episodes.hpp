// Follows incidents through time. A service's history may hold several sightings of one incident,
// which together are an episode.
#pragma once

#include "tool/view/alarms.hpp"

namespace latmet::tool {

// A run's last words before a crash, or an incident from its beginning to its last sighting.
struct Episode {
    enum Kind : uint8_t { stall, deadlock, crash };
    Kind kind = stall;
    uint64_t pid = 0;
    int64_t begin_ms = 0; // for a crash, when its run began
    int64_t end_ms = 0;
    bool goes_on = false;
    bool ends_in_crash = false;
    // Of the sighting that says most. For a crash, it has the calls that were not stuck.
    Alarm alarm = {};
    std::vector<Wording> stuck_calls = {}; // only for a crash
    bool has_open_calls = false;           // likewise

    // These tell whether another sighting is of the same incident, and which one says more.
    std::set<std::pair<uint64_t, uint64_t>> culprits = {}; // (pid, thread ID)
    std::string lone_path = {}; // where it is stuck, if it has no victims
    uint64_t age_ns = 0;
};

struct SeenRun {
    const Snapshot *calls;
    int64_t first_ms; // when the run first saw its stall
    bool has_crashed;
};

// The episodes in the snapshots of runs that were taken at about the same time.
std::vector<Episode> episodes_in(const std::vector<SeenRun> &runs);

// Adds the episode to the list, or joins it to those that are of the same incident.
void add_episode(std::vector<Episode> &episodes, Episode added);

// Leaves the calls that were open at an earlier time, with the ages that they had then. The
// `rules` tell which of them were not stuck yet.
void turn_back(Snapshot &calls, int64_t time_ms, const std::vector<Rule> &rules);

} // namespace latmet::tool
