// The clock that times calls: the monotonic clock, the cycle counter, or a test's replacement.
#pragma once

#include "os/cycle_counter.hpp"
#include "os/time.hpp"

namespace latmet::os {

enum class ClockKind : uint8_t { monotonic, tsc, replaced };

// Every clock is read through a pointer of this type, since a call into libc costs one indirect
// call anyway. latmet's own readers put the whole time in tv_nsec, which needs a 64-bit long.
using ClockReader = int(clockid_t, timespec *);

struct alignas(cache_line) ClockState {
    Atomic<ClockReader *> reader{clock_gettime};
    Atomic<ClockKind> kind;
    // The wall clock minus `now`. It is measured again when it is a second old.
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

// Sets `wall` to the wall-clock time of `now_ns`, a fresh result of `now`. It usually reads no
// clock.
inline void put_wall_time(uint64_t now_ns, uint64_t &wall) {
    // Acquire: pairs with put_wall_time_slowly, which stores the offset first.
    if (now_ns >= clock_state.wall_offset_expiry_ns.load_acquire()) [[unlikely]]
        return put_wall_time_slowly(now_ns, wall);
    wall = now_ns + clock_state.wall_offset_ns.load_relaxed();
}

// The wall-clock time `age_ns` ago. A replaced clock's ages are not real, so they count as 0.
uint64_t wall_time_ago(uint64_t age_ns);

// Chooses the real clock: the cycle counter or the monotonic clock. A replacement overrides both.
void use_cycle_counter(bool wanted);
// A null function puts the real clock back.
void replace_clock(uint64_t (*now_ns)(void *arg), void *arg);
Text clock_name();

} // namespace latmet::os
