// Writes the metrics of the daemons that the targets name. With no targets, that is every daemon.
#pragma once

#include "format/output.hpp"

#include <string>
#include <vector>

namespace latmet::tool {

// For /metrics: a set of series for each process that exists, as text.
void write_process_metrics(format::Output &out, const std::vector<std::string> &targets);

enum class Encoding { text, protobuf, protobuf_for_prometheus };

// For /metrics/services: a set of series for each service, which go on across its processes.
void write_service_metrics(format::Output &out, const std::vector<std::string> &targets,
                           Encoding encoding);

} // namespace latmet::tool
