// Makes up the snapshots of a run, from calls that the test chooses.
#pragma once

#include "stats/moments.hpp"
#include "tool/model/snapshot.hpp"

#include <map>

namespace test {

using latmet::microsecond;
using latmet::millisecond;
using latmet::second;

class KnownRun {
public:
    // The run's start is given in seconds after 2027-01-05T10:00:00Z.
    explicit KnownRun(const std::string &name = "exampled", uint64_t pid = 812,
                      int64_t began_s = 0);

    KnownRun &call(const std::string &path, uint64_t ns, uint64_t times = 1);
    KnownRun &fail(const std::string &path, uint64_t ns, uint64_t times = 1);
    KnownRun &count(const std::string &path, uint64_t value);
    KnownRun &at(uint64_t uptime_s);
    latmet::tool::Timer &timer(const std::string &path);

    std::string json() const { return to_json(snapshot); }
    // The text report, as the library would write it.
    std::string text() const;
    // Writes the snapshot to `path`, and returns `path`.
    std::string save(const std::string &path) const;

    latmet::tool::Snapshot snapshot;
    uint64_t limit_ns = second;

private:
    std::map<std::string, latmet::stats::Moments> moments_;
};

} // namespace test
