// A reader's view of a publish directory.
#pragma once

#include "os/time.hpp"
#include "service/run_files.hpp"
#include "support/files.hpp"

#include <fcntl.h>

namespace test {

// Of the runs that have a snapshot.
inline std::vector<std::string> stems_in(const std::string &directory) {
    std::vector<std::string> stems;
    for (const std::string &name : files_in(directory)) {
        if (name.ends_with(".json"))
            stems.push_back(name.substr(0, name.size() - 5));
    }
    return stems;
}

// The snapshots there, a line each.
inline std::string published_in(const std::string &directory) {
    std::string text;
    for (const std::string &stem : stems_in(directory))
        text += read_file_or_empty(std::string(directory).append("/").append(stem).append(".json"));
    return text;
}

// As `latmet list` words it.
inline std::string state_of(const std::string &directory, const std::string &stem,
                            uint64_t period_ns = latmet::never) {
    const char *names[] = {"live", "stopped", "mute", "dead", "exited"};
    const latmet::os::File opened(latmet::os::open_file(AT_FDCWD, directory.c_str(), O_RDONLY));
    const latmet::service::RunFacts facts{
        latmet::service::state_of_lock(opened.descriptor(), stem.c_str()),
        latmet::saturating_subtract(latmet::os::wall_ns(), latmet::service::last_written_ns(
                                                               opened.descriptor(), stem.c_str())),
        period_ns};
    return names[static_cast<int>(liveness_of(facts))];
}

} // namespace test
