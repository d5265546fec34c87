// A service's totals, as service/reader.hpp reads them, in the command's own types.
#pragma once

#include "service/service_files.hpp"
#include "tool/base/arena.hpp"
#include "tool/model/snapshot.hpp"

#include <map>
#include <optional>

namespace latmet::tool {

struct Totals {
    uint64_t epoch = 0;
    service::Heading heading; // with no lists
    Snapshot snapshot;
    // By the ID of each run that has a shard.
    std::map<std::string, service::Successor> successors;
    // A sentence for each file whose calls are left out.
    std::vector<std::string> missing_files;
    // One of those files will not come back, so the next run to publish will start a new epoch.
    bool has_lost_file = false;
};

// An `epoch` of 0 means the current one. Returns nothing if no run has published in it. `others`
// are added in.
std::optional<Totals> read_totals(const service::ServiceDirectory &service, uint64_t epoch,
                                  const std::vector<service::Figures> &others = {});

// Reads one file of the service's history. Returns 0 or a negative errno.
int read_figures(const service::ServiceDirectory &files, const char *name,
                 service::Figures &figures, Arena &memory);
// The sentence for a file that this could not read.
std::string worded_gap(const Snapshot &total, std::string_view file, int error);

// A sum of runs as the command sees it: one source, with the uptime of its epoch.
Snapshot snapshot_of(const service::Figures &figures);

} // namespace latmet::tool
