// What a service's history keeps, and what ended services leave behind.
#pragma once

#include "service/service_files.hpp"

namespace latmet::service {

// Cuts the lists of a sum down to what a history point keeps.
void trim_for_history(Figures &figures);

// For the compactor. Removes history points and earlier epochs by their age, and then until the
// rest fit in `most_bytes`.
void thin_history(const ServiceDirectory &service, const Listing &listing, uint64_t most_bytes,
                  Allocator allocator);

// On a full disk, where the totals matter more: removes the older half of the points.
void give_up_history(const ServiceDirectory &service, Allocator allocator);

constexpr size_t ended_services_kept = 32;
constexpr uint64_t bytes_of_ended_services = uint64_t{32} << 20;

// While this user's ended services pass those bounds, removes a few of the oldest.
void remove_old_services(int directory, uint32_t uid, Allocator allocator);

} // namespace latmet::service
