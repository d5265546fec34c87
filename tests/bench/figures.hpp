// How every benchmark prints what it measures. judge.awk reads these lines, and looks each figure
// up in bounds.txt by its scene's title and its own name. For every figure, less is better.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>

namespace bench {

inline void print_title(const std::string &title) {
    printf("\n%s\n", title.c_str());
    fflush(stdout);
}

// Two spaces end the figure's name, so the name must not contain two in a row.
inline void report(const std::string &name, double value, const std::string &unit = "") {
    printf("  %-48s  %8.3f  %s\n", name.c_str(), value, unit.c_str());
    fflush(stdout);
}

// Says that this machine cannot give the scene's figures, so that their absence is no failure.
inline void skip(const std::string &reason) {
    printf("  Skipped: %s\n", reason.c_str());
    fflush(stdout);
}

} // namespace bench
