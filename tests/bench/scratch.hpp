#pragma once

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <unistd.h>

// A benchmark's main. It runs `measure` in a directory of its own, and gives 1 for an exception.
template <class Measure>
int run_in_scratch_directory(Measure measure) {
    std::string directory = std::filesystem::temp_directory_path() / "latmet-bench-XXXXXX";
    if (mkdtemp(directory.data()) == nullptr || chdir(directory.c_str()) != 0) {
        perror(directory.c_str());
        return 1;
    }
    int status = 1;
    try {
        measure();
        status = 0;
    } catch (const std::exception &error) {
        fprintf(stderr, "%s\n", error.what());
    }
    std::filesystem::remove_all(directory);
    return status;
}
