// Tells a test whether it runs under a sanitizer, Valgrind or an emulator.
#pragma once

#include <cstdlib>
#include <cstring>

#ifdef __has_feature
#define TEST_HAS_FEATURE(name) __has_feature(name)
#else
#define TEST_HAS_FEATURE(name) 0
#endif

namespace test {

#if defined(__SANITIZE_ADDRESS__) || TEST_HAS_FEATURE(address_sanitizer)
constexpr bool under_asan = true;
#else
constexpr bool under_asan = false;
#endif

#if defined(__SANITIZE_THREAD__) || TEST_HAS_FEATURE(thread_sanitizer)
constexpr bool under_tsan = true;
#else
constexpr bool under_tsan = false;
#endif

// The program that runs a cross build's programs, or null.
inline const char *emulator() {
    return getenv("MESON_EXE_WRAPPER");
}

inline bool under_valgrind() {
    const char *preloaded = getenv("LD_PRELOAD");
    return preloaded != nullptr && strstr(preloaded, "vgpreload") != nullptr;
}

// Whether a tool shares the process, and so adds its own memory, threads and system calls.
inline bool is_instrumented() {
    return under_asan || under_tsan || emulator() != nullptr || under_valgrind();
}

// If the child of a threaded process starts a thread, ThreadSanitizer and qemu-user both die, and
// AddressSanitizer can deadlock.
inline bool child_of_threads_can_start_threads() {
    return !under_tsan && !under_asan && emulator() == nullptr;
}

} // namespace test
