// The file of a service's worst slow calls: the longest few of each interval of its history. A
// snapshot's own list is soon overrun, and ends with its epoch.
#pragma once

#include "service/history.hpp"

namespace latmet::service {

// For the compactor. Gives the file's new bytes, with the worst of `calls` added and the rest
// thinned by their age. Gives empty text if the file would not change, or cannot be read just now.
Text add_worst_calls(const ServiceDirectory &service, Slice<const stats::SlowCall> calls,
                     uint64_t history_bytes, Allocator allocator);

} // namespace latmet::service
