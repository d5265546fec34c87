#pragma once

#include "os/files.hpp"
#include "tool/base/terminal.hpp"
#include "tool/model/snapshot.hpp"

#include <functional>
#include <optional>

namespace latmet::tool {

// The snapshots that one target stands for, be it a file, a pipe or daemons.
class Target {
public:
    // To be read twice, a pipe is copied to a temporary file.
    Target(const std::string &target, bool read_twice);

    const std::string &name() const { return name_; }

    // In their order. `visit` may take the snapshot, or leave another in its place.
    void read(Progress &progress, const std::function<void(Snapshot &)> &visit);

private:
    int open() const;

    std::string path_;
    std::string name_;
    std::vector<Snapshot> published_;
    std::optional<os::File> copy_;
};

} // namespace latmet::tool
