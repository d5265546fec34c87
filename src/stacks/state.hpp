// What the files of this folder share: the mode in force, and the troubles to tell of.
#pragma once

#include "stacks/stacks.hpp"

namespace latmet::stacks {

// It is `off` unless libdw is loaded, and `all` only if the kernel is new enough.
Mode mode_in_force();

// Whether a seccomp filter is sure to allow the system calls of that mode.
bool is_listed(Mode mode);
// The same, or whether the calling thread has no filter. Ask right before the calls.
bool may_make_calls_of(Mode mode);

enum class Obstacle {
    architecture,
    libc,
    no_loader,
    new_root,
    no_libdw,
    forked_while_loading,
    filter,
    no_resources,
    proc_missing,
    old_kernel,
    no_signal,
    no_timer,
    sampling_filter
};

void note_obstacle(Obstacle obstacle);

// In a fork child. The parent may have been half way through dlopen, which is not safe to repeat.
void abandon_unfinished_load();

} // namespace latmet::stacks
