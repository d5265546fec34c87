// A trace ID names the request that a call belongs to, as in W3C Trace Context.
#pragma once

#include "os/memory.hpp"

namespace latmet::store {

// 32 hex digits in lower case, or empty.
class TraceId {
public:
    constexpr TraceId() = default;
    // `text` is 32 hex digits or a whole `traceparent`. Anything else, or null, gives an empty ID.
    // However long `text` is, this reads at most 56 bytes of it.
    explicit TraceId(const char *text);

    bool empty() const { return words_[0] == 0; }
    Text text() const {
        return {reinterpret_cast<const char *>(words_), empty() ? 0 : sizeof words_};
    }

private:
    friend class SharedTrace;

    static constexpr size_t word_count = 4;

    uint64_t words_[word_count] = {};
};

// The trace ID of an open call. One thread at a time may write it, and any thread may read it. The
// ID is kept with the generation of its call, so the start of the next call need not clear it.
class SharedTrace {
public:
    // The first write allocates from `arena`. If there is no memory, it notes the bound and returns
    // false, and the caller must then call log::flush.
    bool write(uint64_t generation, const TraceId &id, os::Arena &arena);
    // Returns an empty ID if the call with that generation was given none.
    TraceId read(uint64_t generation) const;

private:
    using Room = os::Versioned<TraceId::word_count + 1>;

    os::Atomic<Room *> room_;
};

} // namespace latmet::store
