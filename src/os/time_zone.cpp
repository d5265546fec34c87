#include "os/time_zone.hpp"

#include <stdlib.h>
#include <time.h>

#ifdef __GLIBC__
// These are glibc's own names. The second is null before glibc 2.32.
extern "C" void *glibc_malloc(size_t size) __asm__("__libc_malloc");
extern "C" [[gnu::weak]] char glibc_is_single_threaded __asm__("__libc_single_threaded");
#endif

namespace latmet::os {
namespace {

constinit uint64_t loaded_zone; // 0 until load_time_zone

uint64_t zone_in_environment() {
    const char *zone = getenv("TZ");
    return zone != nullptr ? uint64_t{hash_of(zone)} + 2 : 1;
}

} // namespace

bool is_tzset_safe() {
#ifdef __GLIBC__
    // A host's own malloc may be timed, and its first call may come from inside tzset.
    void *(*const volatile in_use)(size_t) = malloc;
    // If there have been threads, this may be a fork child in which one of them left the lock held.
    const bool has_had_threads =
        &glibc_is_single_threaded == nullptr || glibc_is_single_threaded == 0;
    return in_use == glibc_malloc && !has_had_threads;
#else
    return false;
#endif
}

void load_time_zone() {
    if (loaded_zone != 0)
        return;
    loaded_zone = zone_in_environment();
    tzset();
}

void follow_change_of_time_zone() {
    if (loaded_zone != 0 && loaded_zone != zone_in_environment()) {
        loaded_zone = 0;
        load_time_zone();
    }
}

} // namespace latmet::os
