// A host may run under a filter that kills it for any system call but those that latmet(7) lists
// for its settings. Whatever needs another call asks here first, and otherwise does without.
#pragma once

namespace latmet::os {

// The calls that the settings in force oblige a filter to allow.
struct ListedCalls {
    bool reading = false; // openat, read and close
    bool lseek = false;
    bool prctl = false;
};

void set_listed_calls(ListedCalls calls);

// Whether the calling thread is sure to have no filter. A host can add one at any time, so ask
// right before the call.
bool is_unfiltered();

bool may_read_files();
bool may_seek();

} // namespace latmet::os
