#include "stacks/state.hpp"

#include "os/files.hpp"
#include "os/memory.hpp"
#include "os/sampling.hpp"
#include "os/seccomp.hpp"
#include "os/signal_stacks.hpp"
#include "stacks/libdw.hpp"

namespace latmet::stacks {
namespace {

#if defined(__GLIBC__)
constexpr bool has_glibc = true;
#else
constexpr bool has_glibc = false;
#endif

constexpr const char *no_stacks = "cannot take stacks";
constexpr const char *no_blocked = "cannot take the stacks of blocked threads";
constexpr const char *no_running = "cannot take the stacks of running threads";
constexpr const char *filter_reason =
    "under a seccomp filter, only LATMET and latmet_configure can turn them on";

// In the order of Obstacle.
constexpr const char *obstacle_texts[][2] = {
    {no_stacks, "latmet can do that only on x86-64 and AArch64"},
    {no_stacks, "latmet can do that only with glibc"},
    {no_stacks, "the program is static, or its glibc is older than 2.34 and it lacks -ldl"},
    {no_stacks, "libdw is not loaded after chroot or without /proc; set stack before that"},
    {no_stacks, "libdw.so.1 cannot be loaded; install libdw from elfutils 0.188 or later"},
    {no_stacks, "this process was forked while its parent was loading libdw"},
    {no_stacks, filter_reason},
    {no_stacks, "there is no memory or no thread for that"},
    {no_blocked, "/proc does not show this process's threads"},
    {no_running, "that needs Linux 5.10 on x86-64, or 5.16 on AArch64"},
    {no_running, "the program handles, ignores or blocks both SIGURG and SIGWINCH"},
    {no_running, "the kernel refuses a timer on a thread's CPU clock"},
    {no_running, filter_reason},
};

struct Library {
    enum : uint8_t { not_tried, loading, loaded, unusable };
};

constinit os::Atomic<uint8_t> libdw_state;
constinit os::Atomic<bool> kernel_can_sample;
constinit os::Atomic<Mode> wanted_mode;
constinit os::Atomic<Mode> listed_mode;
// A bit for each Obstacle. A fork child does not repeat what its parent has said.
constinit os::Atomic<uint32_t> obstacles_met;
constinit os::Atomic<uint32_t> obstacles_told;

bool try_to_load() {
    if (os::machine == os::Machine::other || !has_glibc) {
        note_obstacle(has_glibc ? Obstacle::architecture : Obstacle::libc);
        return false;
    }
    const Loading loading = load_libdw();
    if (loading == Loading::no_loader)
        note_obstacle(Obstacle::no_loader);
    else if (loading != Loading::done)
        note_obstacle(loading == Loading::new_root ? Obstacle::new_root : Obstacle::no_libdw);
    kernel_can_sample.store_relaxed(os::kernel_defers_cpu_timers());
    return loading == Loading::done;
}

// Neither dlopen nor pthread_create says whether it was memory that the kernel refused.
Text reason_for(Obstacle obstacle) {
    constexpr size_t libdw_size = size_t{2} << 20;
    const bool needs_memory = obstacle == Obstacle::no_libdw || obstacle == Obstacle::no_resources;
    const int refusal = needs_memory ? os::try_to_map(libdw_size) : 0;
    return refusal != 0 ? os::describe_refusal(refusal)
                        : obstacle_texts[static_cast<int>(obstacle)][1];
}

} // namespace

Mode mode_in_force() {
    if (libdw_state.load_acquire() != Library::loaded) // pairs with enable
        return Mode::off;
    return lesser(wanted_mode.load_relaxed(),
                  kernel_can_sample.load_relaxed() ? Mode::all : Mode::on);
}

bool is_listed(Mode mode) {
    return listed_mode.load_relaxed() >= mode;
}

bool may_make_calls_of(Mode mode) {
    if (is_listed(mode) || os::is_unfiltered())
        return true;
    note_obstacle(is_listed(Mode::on) || mode == Mode::all ? Obstacle::sampling_filter
                                                           : Obstacle::filter);
    return false;
}

void note_obstacle(Obstacle obstacle) {
    const uint32_t bit = 1U << static_cast<unsigned>(obstacle);
    for (uint32_t met = 0; ((met = obstacles_met.load_relaxed()) & bit) == 0;)
        obstacles_met.compare_exchange(met, met | bit);
}

bool take_trouble(Trouble &trouble) {
    for (;;) {
        const uint32_t told = obstacles_told.load_relaxed();
        const uint32_t untold = obstacles_met.load_relaxed() & ~told;
        if (untold == 0)
            return false;
        const int index = __builtin_ctz(untold);
        if (obstacles_told.compare_exchange(told, told | 1U << index)) {
            trouble = {obstacle_texts[index][0], reason_for(static_cast<Obstacle>(index))};
            return true;
        }
    }
}

void enable(Mode mode, Mode listed) {
    listed_mode.store_relaxed(listed);
    wanted_mode.store_relaxed(mode);
    if (mode == Mode::off)
        return;
    if (!may_make_calls_of(Mode::on))
        return wanted_mode.store_relaxed(Mode::off);
    // dlopen calls malloc, which the host may be timing, so this thread can come here again.
    if (libdw_state.compare_exchange(Library::not_tried, Library::loading))
        libdw_state.store_release(try_to_load() ? Library::loaded : Library::unusable);
    if (mode == Mode::all && mode_in_force() == Mode::on)
        note_obstacle(Obstacle::old_kernel);
}

void abandon_unfinished_load() {
    if (libdw_state.compare_exchange(Library::loading, Library::unusable))
        note_obstacle(Obstacle::forked_while_loading);
}

bool prepare_thread() {
    static constinit thread_local bool is_prepared;
    if (wanted_mode.load_relaxed() != Mode::all || libdw_state.load_relaxed() < Library::loaded)
        return false;
    const bool is_needed = !is_prepared && mode_in_force() == Mode::all;
    is_prepared = true;
    if (is_needed && may_make_calls_of(Mode::all))
        os::provide_signal_stack();
    return true;
}

} // namespace latmet::stacks
