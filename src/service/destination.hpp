// Where a run's files go. Each publication works it out anew, since the user and the settings can
// change.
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
    bool is_wanted; // false with publish=off

    // Fills in this and the run's `source`. Returns false if there is no memory.
    bool find(uint32_t user, stats::Source &source, Allocator allocator);

    // The service's name, encoded as in file names.
    Text name() const;
    // These give a descriptor or a negative errno.
    int open() const;
    int open_or_make() const;
    // Anyone can make a name in /dev/shm, so the default directory must be the user's own. Returns
    // why `opened` must not be used, or empty text if the error in opening it says all.
    Text refusal_of(const os::File &opened) const;

    // Leaves a new gap in the service's directory, which it makes if need be. See losses.hpp.
    int leave_gap() const;

    bool operator==(const Destination &other) const {
        return Text(directory) == other.directory && Text(stem) == other.stem;
    }
};

} // namespace latmet::service
