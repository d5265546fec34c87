// Parses snapshots from memory, with the command's own reader.
#pragma once

#include "os/files.hpp"
#include "tool/base/output.hpp"
#include "tool/input/reader.hpp"

#include <sys/mman.h>
#include <unistd.h>

namespace latmet::tool {

inline std::vector<Snapshot> read_snapshots(const std::string &name, std::string_view bytes) {
    const os::File file(memfd_create("snapshots", MFD_CLOEXEC));
    write_bytes(file.descriptor(), bytes, name);
    lseek(file.descriptor(), 0, SEEK_SET);
    Reader reader(name, file.descriptor());
    std::vector<Snapshot> snapshots;
    for (Snapshot snapshot; reader.next(snapshot);)
        snapshots.push_back(snapshot);
    return snapshots;
}

} // namespace latmet::tool
