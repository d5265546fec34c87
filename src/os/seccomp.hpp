// Decides whether a system call is safe to make. The host may have a seccomp filter that kills it
// for any call that latmet(7) does not list for its settings. Code that needs an unlisted call asks
// here first, and does without if the answer is no.
#pragma once

namespace latmet::os {

// Which of these calls latmet(7) lists for the settings in force. Any filter must allow those.
struct ListedCalls {
    bool reading = false; // openat, read and close
    bool lseek = false;
    bool prctl = false;
    bool peers = false; // getpeername and getsockopt
};

void set_listed_calls(ListedCalls calls);

// Whether the calling thread certainly has no filter. A host can add one at any time, so ask right
// before the call.
bool is_unfiltered();

bool may_read_files();
bool may_seek();
bool may_name_peers();

} // namespace latmet::os
