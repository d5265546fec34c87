#include "os/clock.hpp"

namespace latmet::os {
namespace {

using Replacement = uint64_t(void *arg);

constinit Lock changing;
constinit Versioned<2> replacement; // the function and its argument
constinit bool cycle_counter_wanted;

bool is_replaced() {
    return clock_state.kind.load_relaxed() == ClockKind::replaced;
}

[[gnu::noinline]] int read_slowly(clockid_t /*clock*/, timespec *time) {
    time->tv_sec = 0;
    time->tv_nsec = static_cast<long>(now_slowly());
    return 0;
}

int read_cycles(clockid_t clock, timespec *time) {
    uint64_t ns;
    if (!clock_state.cycles.convert(read_ticks(), ns)) [[unlikely]]
        return read_slowly(clock, time);
    time->tv_sec = 0;
    time->tv_nsec = static_cast<long>(ns);
    return 0;
}

// Points `now` at the clock that is in force. The caller holds `changing`.
void choose_kind() {
    const ClockKind real = cycle_counter_wanted ? ClockKind::tsc : ClockKind::monotonic;
    // Release: pairs with the acquire in now_slowly, which then reads the replacement.
    clock_state.kind.store_release(replacement.word(0) != 0 ? ClockKind::replaced : real);
    if (sizeof(long) == sizeof(uint64_t)) {
        ClockReader *const readers[] = {clock_gettime, read_cycles, read_slowly};
        clock_state.reader.store_relaxed(
            readers[static_cast<int>(clock_state.kind.load_relaxed())]);
    }
    clock_state.wall_offset_expiry_ns.store_relaxed(0);
}

} // namespace

uint64_t now_slowly() {
    if (clock_state.kind.load_acquire() == ClockKind::tsc)
        return clock_state.cycles.compare_and_read({read_ticks, monotonic_ns});
    Versioned<2>::Words words;
    if (!replacement.read(words) || words[0] == 0)
        return monotonic_ns();
    const Undisturbed undisturbed;
    return pointer_in<Replacement>(words[0])(pointer_in<void>(words[1]));
}

void put_wall_time_slowly(uint64_t now_ns, uint64_t &result) {
    if (is_replaced()) {
        result = wall_ns();
        return;
    }
    const uint64_t before = now();
    const uint64_t wall = wall_ns();
    const uint64_t gap = now() - before;
    const uint64_t offset = wall - (before + gap / 2);
    // A thread that was interrupted between the reads has a poor offset, which is not cached.
    if (gap < 50 * microsecond && !is_replaced()) {
        clock_state.wall_offset_ns.store_relaxed(offset);
        clock_state.wall_offset_expiry_ns.store_release(before +
                                                        second); // pairs with put_wall_time
    }
    result = now_ns + offset;
}

uint64_t wall_time_ago(uint64_t age_ns) {
    return saturating_subtract(wall_ns(), is_replaced() ? 0 : age_ns);
}

void use_cycle_counter(bool wanted) {
    const LockGuard guard(changing);
    cycle_counter_wanted = wanted;
    choose_kind();
}

void replace_clock(uint64_t (*now_ns)(void *arg), void *arg) {
    const LockGuard guard(changing);
    replacement.write({word_of(now_ns), word_of(arg)});
    choose_kind();
}

Text clock_name() {
    constexpr const char *names[] = {"monotonic", "tsc", "replaced"};
    return names[static_cast<int>(clock_state.kind.load_relaxed())];
}

} // namespace latmet::os
