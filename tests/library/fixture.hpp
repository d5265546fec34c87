// What most tests of the library's behaviour start from.
#pragma once

#include "support/library.hpp"

#include <syslog.h>
#include <thread>

namespace test {

inline void use_fake_clock_and_log(const std::string &settings = "") {
    use_fake_clock();
    capture_log();
    if (!settings.empty())
        configure(settings);
}

// `rest` follows the time, and starts with a space.
inline std::string warning(const std::string &name, uint64_t usec, const std::string &rest = "") {
    return "Warning: Note very large processing time from " + name +
           ": usec=" + std::to_string(usec) + " began=TIME" + rest;
}

inline std::string note(const std::string &name, uint64_t usec) {
    return "Note large processing time from " + name + ": usec=" + std::to_string(usec) +
           " began=TIME";
}

inline void scope_taking(const std::string &name, uint64_t ns, const char *label = nullptr) {
    LATMET_SCOPE(name);
    latmet_scope_label(label);
    advance(ns);
}

template <class Work>
void on_threads(int count, Work work) {
    std::vector<std::thread> threads;
    threads.reserve(static_cast<size_t>(count));
    for (int i = 0; i < count; i++)
        threads.emplace_back(work);
    for (std::thread &thread : threads)
        thread.join();
}

} // namespace test
