// A daemon that executes itself again, or forks and leaves by _exit, has not crashed. The run that
// follows it takes over its rules and removes its files. One thread at a time.
#pragma once

#include "service/family.hpp"
#include "service/member.hpp"

namespace latmet::service {

// On joining.
void find_predecessor(const Member &member, const Listing &listing, const Family &kin,
                      Allocator allocator);
// Afterwards, for a parent that was still there.
void watch_predecessor(const Member &member, const Family &kin);
void forget_predecessor();

// In a fork child: the nearest ancestor that has published.
void note_publishing_ancestor(const Process &process);
bool has_publishing_ancestor();
// Whether this is the daemon that that one became. Then it must take over even with no calls.
bool succeeds_publishing_ancestor(const ServiceDirectory &service);

} // namespace latmet::service
