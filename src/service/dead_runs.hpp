// Bounds the files that ended runs leave in the publish directory.
#pragma once

#include "service/service_files.hpp"

namespace latmet::service {

constexpr size_t dead_runs_kept = 8;

// Removes the files of the ended runs that have the service's name, apart from the newest `kept`
// crashes.
void prune_dead_runs(const ServiceDirectory &service, const Listing &listing,
                     size_t kept = dead_runs_kept);

} // namespace latmet::service
