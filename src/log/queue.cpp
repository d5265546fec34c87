#include "log/queue.hpp"

#include "os/lock.hpp"

namespace latmet::log {
namespace {

constexpr size_t capacity = size_t{256} * 1024;

constinit os::Lock lock;
constinit char ring[capacity];
constinit size_t oldest;
constinit os::Atomic<size_t> bytes;
constinit os::Atomic<size_t> lines;

void append(const void *data, size_t size) {
    const size_t end = (oldest + bytes.load_relaxed()) % capacity;
    const size_t first = lesser(size, capacity - end);
    memcpy(ring + end, data, first);
    memcpy(ring, static_cast<const char *>(data) + first, size - first);
    bytes.store_relaxed(bytes.load_relaxed() + size);
}

void take(void *data, size_t size) {
    const size_t first = lesser(size, capacity - oldest);
    memcpy(data, ring + oldest, first);
    memcpy(static_cast<char *>(data) + first, ring, size - first);
    bytes.store_relaxed(bytes.load_relaxed() - size);
    // Starting again keeps most of the ring's pages untouched.
    oldest = bytes.load_relaxed() == 0 ? 0 : (oldest + size) % capacity;
}

} // namespace

bool push(LineHeader header, Text text) {
    text = text.first(max_line_size);
    header.size = static_cast<uint16_t>(text.size);
    const os::LockGuard guard(lock);
    if (sizeof header + text.size > capacity - bytes.load_relaxed())
        return false;
    append(&header, sizeof header);
    append(text.data, text.size);
    lines.add_fetch(1);
    return true;
}

bool pop(QueuedLine &line) {
    const os::LockGuard guard(lock);
    if (lines.load_relaxed() == 0)
        return false;
    take(&line.header, sizeof line.header);
    take(line.text, line.header.size);
    lines.sub_fetch(1);
    return true;
}

size_t queued_lines() {
    return lines.load_seq_cst();
}

bool has_spare_room() {
    return bytes.load_relaxed() < capacity / 2;
}

void forget_queued_lines() {
    oldest = 0;
    bytes.store_relaxed(0);
    lines.store_relaxed(0);
}

} // namespace latmet::log
