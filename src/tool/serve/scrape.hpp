// What Prometheus is told of the daemons that some targets name. No target stands for every daemon.
#pragma once

#include "format/output.hpp"

#include <string>
#include <vector>

namespace latmet::tool {

// A set of series for each process that exists, as text.
void write_process_metrics(format::Output &out, const std::vector<std::string> &targets);

enum class Encoding { text, protobuf };

// A set of series for each service, whichever processes it has had.
void write_service_metrics(format::Output &out, const std::vector<std::string> &targets,
                           Encoding encoding);

} // namespace latmet::tool
