// Events on their way to the sink. Every event passes through this queue, so that posting one never
// waits for a sink that is slow or blocked.
#pragma once

#include "log/events.hpp"

namespace latmet::log {

// An event that is larger when packed is dropped. The largest slow call with two stacks fits.
constexpr size_t max_event_size = size_t{16} * 1024;

// A packed event. See stats/packed.hpp.
union PoppedEvent {
    EventHeader header{};
    alignas(uint64_t) char bytes[max_event_size];
};

// Returns false if the queue is full. It exists for each type in log/events.hpp.
template <class Event>
bool push(const EventHeader &header, const Event &event);
// Returns false if the queue is empty.
bool pop(PoppedEvent &event);

size_t queued_lines();
// Whether the queue is under half full. The other half is for lines that cannot be put off.
bool has_spare_room();

// For a fork child, since the parent writes the events that were queued before the fork.
void forget_queued_lines();

} // namespace latmet::log
