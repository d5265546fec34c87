// A daemon that executes itself again, or forks and leaves by _exit, has not crashed. The run that
// follows it takes over its rules and removes its files. One thread at a time.
#pragma once

#include "monitor/share.hpp"
#include "publish/kin.hpp"

namespace latmet::monitor {

// On joining.
void find_predecessor(const Member &member, const publish::Listing &listing,
                      const publish::Kin &kin, Allocator allocator);
// Afterwards, for a parent that was still there.
void watch_predecessor(const Member &member, const publish::Kin &kin);
void forget_predecessor();

// In a fork child: the nearest ancestor that has published.
void note_forebear(const publish::Process &process);
bool has_forebear();
// Whether this is the daemon that that one became. Then it must take over even with no calls.
bool succeeds_forebear(const publish::ServiceDirectory &service);

} // namespace latmet::monitor
