// The wording of the lines about one call, or one deadlock. They say what a snapshot would. Each
// function posts one; the caller flushes.
#pragma once

#include "log/rate_limit.hpp"
#include "stats/snapshot.hpp"

namespace latmet::log {

// `nested_ns` is the time in scopes directly inside. A `thread` of 0 is left out.
void post_slow(Severity severity, const stats::SlowCall &call, uint64_t nested_ns);
void post_stuck(const stats::OpenCall &call, uint64_t began_wall_ns);

struct DeadlockedThread {
    uint32_t id = 0;
    Text name;
    Text path; // of its innermost open call
    uint32_t waits_for = 0;
};

constexpr size_t max_deadlocked_threads_named = 32;

// `first` are some or all of `count`.
void post_deadlock(Slice<const DeadlockedThread> first, size_t count);

} // namespace latmet::log
