#include "os/time_zone.hpp"

#include "os/atomic.hpp"
#include "stats/basics.hpp"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <time.h>

// These are null in an older glibc, and the second in musl too.
#pragma weak dlsym
extern "C" [[gnu::weak]] char libc_is_single_threaded __asm__("__libc_single_threaded");

namespace latmet::os {
namespace {

constinit uint64_t loaded_zone; // 0 until load_time_zone

uint64_t zone_in_environment() {
    const char *zone = getenv("TZ");
    return zone != nullptr ? uint64_t{hash_of(zone)} + 2 : 1;
}

// Whether libc's lock on the zone is certainly free. That implies that there is only one thread.
bool is_tzset_safe() {
    auto *const volatile look_up = dlsym; // volatile, since a compiler may take it for never null
    const bool is_static = getauxval(AT_BASE) == 0;
    // If there have been threads, this may be a fork child in which one of them left the lock held.
    const bool has_had_threads =
        &libc_is_single_threaded == nullptr || libc_is_single_threaded == 0;
    if (has_had_threads || is_static || look_up == nullptr)
        return false;
    // A host's own malloc may be timed, and its first call may come from inside tzset.
    return look_up(RTLD_DEFAULT, "malloc") == look_up(RTLD_DEFAULT, "__libc_malloc");
}

} // namespace

void load_time_zone() {
    static constinit Atomic<bool> has_tried;
    if (has_tried.exchange(true) || !is_tzset_safe())
        return;
    loaded_zone = zone_in_environment();
    tzset();
}

void follow_change_of_time_zone() {
    if (loaded_zone != 0 && loaded_zone != zone_in_environment()) {
        loaded_zone = zone_in_environment();
        tzset();
    }
}

} // namespace latmet::os
