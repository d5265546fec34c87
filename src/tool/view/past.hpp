// Puts a service's past into a view: the crashes, deadlocks and stalls of a window, as alarms that
// are not current and as marks for the plots.
#pragma once

#include "tool/input/history.hpp"
#include "tool/input/incident_files.hpp"
#include "tool/view/episodes.hpp"
#include "tool/view/overview.hpp"

#include <map>

namespace latmet::tool {

// The worst of what is over and still worth a word: the latest crash or deadlock of the last day,
// or else the latest stall of the last hour. `summary` has the current alarms.
std::optional<Lately> lately_of(const Service &service, const IncidentFiles &files,
                                const Summary &summary, int64_t now_ms);

// The episodes of one service in a span of time. Between readings it remembers what it has found
// in each file, so a view that stays open reads only the files that have changed.
class Past {
public:
    // If the span ends before the service's newest figures, its end counts as the present.
    void read(const Service &service, const IncidentFiles &files, const Span &span);

    // Leaves the crashes, and the incidents that lasted until one.
    void keep_only_crashes();

    // The incidents that were going on at such an earlier end.
    const std::vector<Alarm> &alarms_at_end() const { return alarms_at_end_; }

    // Appends to the present's alarms those of the episodes that ended from `since_ms` on. Crashes
    // and deadlocks come first, latest first, and then the other stalls, longest first.
    void add_alarms(std::vector<Alarm> &alarms, int64_t since_ms, int64_t now_ms) const;

    std::vector<Mark> marks() const;

    // Whether a crash from `since_ms` on has taken its open calls out of the service's totals.
    bool has_lost_calls(int64_t since_ms) const;
    static constexpr const char *lost_calls_notice =
        "The table leaves out the calls that were open at a crash, even from busy.";

private:
    void read_sightings(const IncidentFiles &files, const Span &span, int64_t together_ms);
    void take_present(const std::vector<SeenRun> &runs);
    void take_end(const Snapshot &total, const IncidentFiles &files, int64_t until_ms);
    std::optional<RunStart> start_after(const Episode &crash) const;
    Alarm alarm_of_crash(const Episode &crash, int64_t now_ms) const;

    std::vector<Episode> episodes_;
    std::vector<Alarm> alarms_at_end_;
    std::set<RunStart> starts_;
    // The time of the crash that the service has not recovered from, or 0.
    int64_t death_ms_ = 0;
    // By the files and times of sightings that were read together.
    std::map<std::string, std::vector<Episode>> found_;
};

} // namespace latmet::tool
