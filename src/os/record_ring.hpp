#pragma once

#include "os/memory.hpp"
#include "stats/packed.hpp"

namespace latmet::os {

// A first-in, first-out queue of packed records, of any types. Its user locks it.
//
// Its first `Own` bytes are part of it, so a few records fit even when the kernel refuses memory.
// It grows to at most `Most` bytes. It starts as all zeros, so it takes no room in the library's
// file.
template <size_t Own, size_t Most>
class RecordRing {
public:
    size_t used() const { return used_; }

    // Returns the bytes that the record takes in the ring, or 0 if there is no room.
    template <class Record>
    size_t push(const Record &record) {
        const uint64_t size = stats::packed_size(record);
        const size_t size_in_ring = sizeof size + static_cast<size_t>(size);
        if (!make_room(used_ + size_in_ring))
            return 0;
        append(&size, sizeof size);
        stats::pack(record, [this](const void *data, size_t part) { append(data, part); });
        return size_in_ring;
    }

    // Removes the oldest record, and copies it to `to`.
    void pop(char *to) { drop_oldest_bytes(copy_record(0, to)); }

    // Removes the record that comes `offset` bytes after the oldest. The older ones move up.
    void erase(size_t offset) {
        const size_t size = copy_record(offset, nullptr);
        for (size_t left = offset; left != 0;) {
            const size_t from_end = (oldest_ + left - 1) % capacity() + 1;
            const size_t to_end = (oldest_ + left + size - 1) % capacity() + 1;
            const size_t part = lesser(left, lesser(from_end, to_end));
            memmove(bytes() + to_end - part, bytes() + from_end - part, part);
            left -= part;
        }
        drop_oldest_bytes(size);
    }

    // Copies all the records, oldest first and with no gaps. `to` has room for `used()` bytes.
    void copy_all(char *to) const {
        for (size_t offset = 0; offset < used_; to -= sizeof(uint64_t)) {
            const size_t size = copy_record(offset, to);
            offset += size;
            to += size;
        }
    }

    // A fork child may call this, whatever its parent's threads were doing.
    void clear() { oldest_ = used_ = 0; }

private:
    static_assert(Own % stats::packed_alignment == 0 && Most % Own == 0);

    // The head of a mapping. One pointer gives both the bytes and their number, since a fork may
    // come between any two stores.
    struct alignas(stats::packed_alignment) Mapped {
        size_t capacity;
    };

    size_t capacity() const {
        const Mapped *mapped = mapped_.load_relaxed();
        return mapped != nullptr ? mapped->capacity : Own;
    }

    char *bytes() const {
        Mapped *mapped = mapped_.load_relaxed();
        return mapped != nullptr ? reinterpret_cast<char *>(mapped + 1) : own_;
    }

    void drop_oldest_bytes(size_t size) {
        used_ -= size;
        // Starting again at 0 keeps most of the ring's pages untouched.
        oldest_ = used_ == 0 ? 0 : (oldest_ + size) % capacity();
    }

    bool make_room(size_t needed) {
        size_t size = capacity();
        if (needed <= size || needed > Most)
            return needed <= size;
        while (size < needed)
            size = lesser(4 * size, Most);
        void *memory = map_for_good(sizeof(Mapped) + size);
        if (memory == nullptr)
            return false;
        auto *mapped = new (memory) Mapped{size};
        copy(0, used_, reinterpret_cast<char *>(mapped + 1));
        oldest_ = 0;
        mapped_.store_release(mapped);
        return true;
    }

    void append(const void *data, size_t size) {
        if (size == 0)
            return;
        const size_t end = (oldest_ + used_) % capacity();
        const size_t first = lesser(size, capacity() - end);
        memcpy(bytes() + end, data, first);
        memcpy(bytes(), static_cast<const char *>(data) + first, size - first);
        used_ += stats::padded(size);
    }

    // `offset` counts from the oldest record.
    void copy(size_t offset, size_t size, void *to) const {
        const size_t start = (oldest_ + offset) % capacity();
        const size_t first = lesser(size, capacity() - start);
        memcpy(to, bytes() + start, first);
        memcpy(static_cast<char *>(to) + first, bytes(), size - first);
    }

    // Returns the room that the record takes in the ring, with the size in front of it.
    size_t copy_record(size_t offset, char *to) const {
        uint64_t size = 0;
        copy(offset, sizeof size, &size);
        if (to != nullptr)
            copy(offset + sizeof size, static_cast<size_t>(size), to);
        return sizeof size + static_cast<size_t>(size);
    }

    size_t oldest_ = 0;
    size_t used_ = 0;
    Atomic<Mapped *> mapped_;
    mutable char own_[Own] = {};
};

} // namespace latmet::os
