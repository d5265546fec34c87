// The clock that times calls: the monotonic clock, the cycle counter, or a test's replacement.
#pragma once

#include "os/cycle_counter.hpp"
#include "os/time.hpp"

namespace latmet::os {

enum class ClockKind : uint8_t { monotonic, tsc, replaced };

struct alignas(cache_line) ClockState {
    Atomic<ClockKind> kind;
    // The wall clock is this far ahead, as measured within the last second.
    Atomic<uint64_t> wall_offset_ns;
    Atomic<uint64_t> wall_offset_expiry_ns;
    CycleClock cycles;
};

inline constinit ClockState clock_state;

[[gnu::cold]] uint64_t now_slowly();
[[gnu::cold]] uint64_t wall_time_slowly(uint64_t now_ns);

[[gnu::always_inline]] inline uint64_t now() {
    const ClockKind kind = clock_state.kind.get();
    if (__builtin_expect(kind == ClockKind::monotonic, 1))
        return monotonic_ns();
    uint64_t ns;
    if (kind == ClockKind::tsc && clock_state.cycles.convert(read_ticks(), ns))
        return ns;
    return now_slowly();
}

// The wall-clock time of a fresh reading of `now`, without reading another clock.
inline uint64_t wall_time(uint64_t now_ns) {
    // Acquire: pairs with wall_time_slowly, which stores the offset first.
    if (now_ns >= clock_state.wall_offset_expiry_ns.acquire()) [[unlikely]]
        return wall_time_slowly(now_ns);
    return now_ns + clock_state.wall_offset_ns.get();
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
