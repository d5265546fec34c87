// What a service's history keeps, and what ended services leave behind.
#pragma once

#include "service/service_files.hpp"

namespace latmet::service {

// How far back history reaches.
constexpr uint64_t history_seconds = uint64_t{24} * 60 * 60;

constexpr size_t earlier_epochs_kept = 64;

// The parts of the setting `history` that the checkpoints of earlier epochs, incident files and the
// worst calls may take.
constexpr uint64_t bytes_for_earlier_epochs(uint64_t history_bytes) {
    return history_bytes / 2;
}

constexpr uint64_t bytes_for_incidents(uint64_t history_bytes) {
    return history_bytes / 4;
}

constexpr uint64_t bytes_for_worst_calls(uint64_t history_bytes) {
    return history_bytes / 8;
}

// The seconds between the history points that are kept, for points of this age in seconds.
uint64_t spacing_at(uint64_t age);

// The present, as the names of history points count it; see clock.hpp.
struct HistoryTime {
    uint64_t second = 0; // no point's name is later
    WallClock clock;
    uint64_t lead_ns = 0;
};

HistoryTime read_history_time(const ServiceDirectory &service, const Listing &listing,
                              Allocator allocator);

// Turns a sum into a history point, which keeps less of its lists.
void trim_for_history(Figures &figures, const HistoryTime &now);

// For the compactor. Removes incident files, history points and earlier epochs by their age, and
// then until the rest fit in `most_bytes`.
void thin_history(const ServiceDirectory &service, const Listing &listing, const HistoryTime &now,
                  uint64_t most_bytes, Allocator allocator);

// On a full disk, where the totals matter more: removes the older half of the points, or else the
// rest of the history.
void give_up_history(const ServiceDirectory &service, Allocator allocator);

constexpr size_t ended_services_kept = 32;
constexpr uint64_t bytes_of_ended_services = uint64_t{32} << 20;

// While this user's ended services pass those bounds, removes a few of the oldest.
void remove_old_services(int directory, uint32_t uid, Allocator allocator);

} // namespace latmet::service
