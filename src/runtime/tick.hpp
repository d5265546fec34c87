#pragma once

#include "monitor/observer.hpp"

namespace latmet::runtime {

// The two halves of a tick, for the monitor's threads. Observing never waits for the publish
// directory. Publishing returns the time at which to try again within the period, or `never`.
void observe_unless_busy(monitor::Occasion occasion);
uint64_t publish_for_monitor();

// latmet_tick. Any thread may call it.
void tick();

// Removes the published files if `publish` has been turned off.
void withdraw_unless_wanted();

// At exit: hands the run's last figures to its service, and no later tick brings its files back.
// If it cannot, it tells readers that calls are missing.
void withdraw_for_good(bool may_take_locks);

// Publishes now. Gives 0 or a negative errno.
int flush();

// In the parent, after a fork: lets the child be known as its successor. It waits for no lock.
void tell_of_fork();

// Takes on the rules of the service that this run will join.
void prepare_first_call();

} // namespace latmet::runtime
