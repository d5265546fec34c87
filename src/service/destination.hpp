// Where a run's files go. It is worked out each time, since the user and the settings can change.
#pragma once

#include "os/files.hpp"
#include "settings/rule.hpp"
#include "stats/snapshot.hpp"

namespace latmet::service {

struct Destination {
    char directory[2 * settings::max_path_size + 2];
    char stem[256];
    uint32_t uid;
    bool is_default;
    bool is_wanted;

    // Gives false if there is no memory. `source` gets the run's.
    bool find(stats::Source &source, Allocator allocator);

    // Encoded.
    Text name() const;
    // These give a descriptor or a negative errno.
    int open() const;
    int open_or_make() const;
    // Anyone can make a name in /dev/shm, so the default directory must be the user's own. Gives
    // why it may not be used, if that is not told by an error in opening it.
    Text refusal_of(const os::File &opened) const;

    bool operator==(const Destination &other) const {
        return Text(directory) == other.directory && Text(stem) == other.stem;
    }
};

} // namespace latmet::service
