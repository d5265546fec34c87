// Reads a service's totals from its directory, as docs/services.md lays down for a reader.
#pragma once

#include "service/service_files.hpp"
#include "tool/model/snapshot.hpp"

#include <memory_resource>
#include <optional>

namespace latmet::tool {

// Memory for the library's readers, freed all at once.
class Arena {
public:
    Allocator allocator();

private:
    std::pmr::monotonic_buffer_resource memory_;
};

struct Totals {
    uint64_t epoch = 0;
    service::Heading heading; // with no lists
    Snapshot snapshot;
    std::vector<std::string> runs_with_shards;
    // Of runs whose lock is free and whose process, or an orphan of it, is the same program still.
    std::vector<std::string> runs_handing_over;
    std::vector<std::string> runs_replaced; // those, and those that executed another program
    std::vector<std::string> damaged;       // files that were left out
};

// Of the current epoch, for 0. Nothing if no run has published in it. `others` are added in.
std::optional<Totals> read_totals(const service::ServiceDirectory &service, uint64_t epoch,
                                  const std::vector<Snapshot> &others = {});

// A sum of runs as the command sees it: one source, with the uptime of its epoch.
Snapshot snapshot_of(const service::Figures &figures);

} // namespace latmet::tool
