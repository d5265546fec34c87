#pragma once

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <unistd.h>

// A benchmark's main. It runs `measure` in a directory of its own, and gives 0 if that says that
// every target was met, 1 if not, and 2 for an exception.
template <class Measure>
int run_in_scratch_directory(Measure measure) {
    std::string directory = std::filesystem::temp_directory_path() / "latmet-bench-XXXXXX";
    if (mkdtemp(directory.data()) == nullptr || chdir(directory.c_str()) != 0) {
        perror(directory.c_str());
        return 2;
    }
    int status = 2;
    try {
        status = measure() ? 0 : 1;
    } catch (const std::exception &error) {
        fprintf(stderr, "%s\n", error.what());
    }
    std::filesystem::remove_all(directory);
    return status;
}
