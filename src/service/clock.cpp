#include "service/clock.hpp"

#include "os/atomic.hpp"
#include "os/proc.hpp"
#include "os/process.hpp"
#include "os/time.hpp"

namespace latmet::service {
namespace {

// A smaller difference may only be the delay between reading two clocks.
constexpr int64_t smallest_step_ns = 100 * millisecond;

constinit os::Atomic<uint64_t> known_boot;

// Processes with the same number have the same CLOCK_BOOTTIME.
uint64_t identify_boot() {
    char buffer[128];
    const Text id = os::read_proc("/proc/sys/kernel/random/boot_id", {buffer, sizeof buffer});
    if (id.empty())
        return os::exec_token(); // without /proc, that is known only of the forks of one process
    const uint32_t low = hash_of(id);
    const Text offsets = os::read_proc("/proc/self/timens_offsets", {buffer, sizeof buffer});
    return uint64_t{hash_of(offsets, low)} << 32 | low;
}

} // namespace

ClockReading read_wall_clock() {
    if (known_boot.load_relaxed() == 0)
        known_boot.store_relaxed(identify_boot());
    uint64_t since_boot_ns = 0;
    uint64_t now_ns = 0;
    // Being preempted between the two clocks would look like a step.
    for (int attempt = 0; attempt < 3; attempt++) {
        since_boot_ns = os::read_clock(CLOCK_BOOTTIME);
        now_ns = os::wall_ns();
        if (os::read_clock(CLOCK_BOOTTIME) - since_boot_ns < millisecond)
            break;
    }
    return {{known_boot.load_relaxed(), now_ns - since_boot_ns}, now_ns};
}

void date_heading(Heading &heading, int64_t snapshot_ms) {
    const ClockReading reading = read_wall_clock();
    const uint64_t taken_ns = static_cast<uint64_t>(snapshot_ms) * millisecond;
    const bool has_stepped_since =
        taken_ns > reading.now_ns || reading.now_ns - taken_ns > 60 * second;
    heading.time_ns = has_stepped_since ? reading.now_ns : taken_ns;
    heading.boot = reading.clock.boot;
    heading.booted_ns = reading.clock.booted_ns;
}

int64_t step_between(WallClock from, WallClock to) {
    const auto step_ns = static_cast<int64_t>(to.booted_ns - from.booted_ns);
    const bool is_same_boot = from.boot != 0 && from.boot == to.boot;
    const bool is_step = step_ns >= smallest_step_ns || step_ns <= -smallest_step_ns;
    return is_same_boot && is_step ? step_ns : 0;
}

void move_to_clock(Heading &heading, WallClock clock) {
    const auto step_ns = static_cast<uint64_t>(step_between(heading.clock(), clock));
    uint64_t *const times[] = {&heading.began_ns,   &heading.time_ns,      &heading.due_ns,
                               &heading.ended_ns,   &heading.cleared_ns,   &heading.moved_ns,
                               &heading.crashed_ns, &heading.crashed_by_ns};
    for (uint64_t *time_ns : times) {
        // A step back to 1970 must not take a time to 0, which means never, or past it.
        if (*time_ns != 0 && step_ns != 0)
            *time_ns = static_cast<uint64_t>(
                greater<int64_t>(static_cast<int64_t>(*time_ns + step_ns), 1));
    }
    heading.boot = clock.boot;
    heading.booted_ns = clock.booted_ns;
}

void move_to_clock(Figures &figures, WallClock clock) {
    move_to_clock(figures.heading, clock);
    if (figures.heading.time_ns != 0)
        figures.snapshot.time_ms = static_cast<int64_t>(figures.heading.time_ns / millisecond);
}

int64_t lead_of_names(const ServiceDirectory &service, Slice<const Entry> points, WallClock clock,
                      Allocator allocator) {
    for (size_t i = points.size; i-- > 0;) {
        Heading point;
        if (service.read_heading(points[i], point, allocator) == 0)
            return static_cast<int64_t>(point.name_lead_ns -
                                        static_cast<uint64_t>(step_between(point.clock(), clock)));
    }
    return 0;
}

} // namespace latmet::service
