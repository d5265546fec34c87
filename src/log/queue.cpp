#include "log/queue.hpp"

#include "os/record_ring.hpp"

namespace latmet::log {
namespace {

constexpr size_t capacity = size_t{256} * 1024;

constinit os::Lock lock;
constinit os::RecordRing<capacity / 16, capacity> ring;
constinit os::Atomic<size_t> event_count;

} // namespace

template <class Event>
bool push(const EventHeader &header, const Event &event) {
    const Queued<Event> queued{header, event};
    if (stats::packed_size(queued) > max_event_size)
        return false;
    const os::LockGuard guard(lock);
    if (ring.push(queued) == 0)
        return false;
    event_count.add_fetch(1);
    return true;
}

template bool push(const EventHeader &, const SlowEvent &);
template bool push(const EventHeader &, const OpenCallEvent &);
template bool push(const EventHeader &, const DeadlockEvent &);
template bool push(const EventHeader &, const AverageEvent &);
template bool push(const EventHeader &, const SuppressedEvent &);
template bool push(const EventHeader &, const PausedEvent &);
template bool push(const EventHeader &, const TroubleEvent &);

bool pop(PoppedEvent &event) {
    const os::LockGuard guard(lock);
    if (event_count.load_relaxed() == 0)
        return false;
    ring.pop(event.bytes);
    event_count.sub_fetch(1);
    return true;
}

size_t queued_lines() {
    return event_count.load_seq_cst();
}

bool has_spare_room() {
    const os::LockGuard guard(lock);
    return ring.used() < capacity / 2;
}

void forget_queued_lines() {
    ring.clear();
    event_count.store_relaxed(0);
}

} // namespace latmet::log
