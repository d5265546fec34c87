// The clock that times calls: the monotonic clock, the cycle counter, or a test's replacement.
#pragma once

#include "os/cycle_counter.hpp"
#include "os/time.hpp"

namespace latmet::os {

enum class ClockKind : uint8_t { monotonic, tsc, replaced };

// One indirect call serves every clock, and is what reaching libc costs anyway. All but libc's put
// the whole time in tv_nsec.
using ClockReader = int(clockid_t, timespec *);

struct alignas(cache_line) ClockState {
    Atomic<ClockReader *> reader{clock_gettime};
    Atomic<ClockKind> kind;
    // The wall clock is this far ahead, as measured within the last second.
    Atomic<uint64_t> wall_offset_ns;
    Atomic<uint64_t> wall_offset_expiry_ns;
    CycleClock cycles;
};

inline constinit ClockState clock_state;

[[gnu::cold]] uint64_t now_slowly();
[[gnu::cold]] void put_wall_time_slowly(uint64_t now_ns, uint64_t &result);

[[gnu::always_inline]] inline uint64_t now() {
    if (sizeof(long) < sizeof(uint64_t) && clock_state.kind.load_relaxed() != ClockKind::monotonic)
        return now_slowly();
    timespec time;
    clock_state.reader.load_relaxed()(CLOCK_MONOTONIC, &time);
    return ns_of(time);
}

// The wall-clock time of a fresh reading of `now`, without reading another clock.
inline void put_wall_time(uint64_t now_ns, uint64_t &wall) {
    // Acquire: pairs with put_wall_time_slowly, which stores the offset first.
    if (now_ns >= clock_state.wall_offset_expiry_ns.load_acquire()) [[unlikely]]
        return put_wall_time_slowly(now_ns, wall);
    wall = now_ns + clock_state.wall_offset_ns.load_relaxed();
}

// When something of this age began. Ages of a replaced clock say nothing of real time, so with one
// it is the present.
uint64_t wall_time_ago(uint64_t age_ns);

// Which clock runs when there is no replacement.
void use_cycle_counter(bool wanted);
// Null puts the real one back.
void replace_clock(uint64_t (*now_ns)(void *arg), void *arg);
Text clock_name();

} // namespace latmet::os
