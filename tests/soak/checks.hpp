// What the soak tests share: parsing their argument, measuring memory, and reporting in TAP.
#pragma once

#include "support/build.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <unistd.h>

namespace soak {

using Clock = std::chrono::steady_clock;

inline long seconds_asked(int argc, char **argv) {
    char *end = nullptr;
    const long seconds = argc == 2 ? strtol(argv[1], &end, 10) : 0;
    if (seconds <= 0 || *end != '\0') {
        fprintf(stderr, "usage: %s SECONDS\n", argv[0]);
        exit(2);
    }
    return seconds;
}

inline long resident_kib(pid_t pid) {
    long size = 0;
    long pages = 0;
    if (!(std::ifstream("/proc/" + std::to_string(pid) + "/statm") >> size >> pages))
        abort();
    return pages * (sysconf(_SC_PAGESIZE) / 1024);
}

// Takes the least of many samples, since a snapshot that is under way has working memory.
inline long least_resident_kib_for(pid_t pid, Clock::duration time) {
    long least = resident_kib(pid);
    for (const auto end = Clock::now() + time; Clock::now() < end; usleep(20000))
        least = std::min(least, resident_kib(pid));
    return least;
}

class Checks {
public:
    void report(bool good, const std::string &what) {
        printf("%s %d %s\n", good ? "ok" : "not ok", ++count_, what.c_str());
        passed_ = passed_ && good;
    }

    void expect(const std::string &what, uint64_t actual, uint64_t expected) {
        report(actual == expected,
               what + ": " + std::to_string(actual) + ", expected " + std::to_string(expected));
    }

    void expect_at_most(const std::string &what, uint64_t actual, uint64_t most) {
        report(actual <= most,
               what + ": " + std::to_string(actual) + ", at most " + std::to_string(most));
    }

    void expect_flat_memory(long early_kib, long late_kib, long seconds) {
        // Each thread's first call of a new magnitude adds a little to a histogram.
        constexpr long allowed_growth_kib = 1024;
        if (seconds < 30 || test::is_instrumented())
            report(true, "memory is flat # SKIP it takes 30 s, with nothing else in the process");
        else
            report(late_kib <= early_kib + allowed_growth_kib,
                   "memory is flat: " + std::to_string(early_kib) + " KiB early, " +
                       std::to_string(late_kib) + " KiB late");
    }

    // Gives the exit status.
    int finish() const {
        printf("1..%d\n", count_);
        return passed_ ? EXIT_SUCCESS : EXIT_FAILURE;
    }

private:
    int count_ = 0;
    bool passed_ = true;
};

} // namespace soak
