// A daemon that executes itself again, or forks and leaves by _exit, has not crashed. The run that
// follows it, its successor, takes over its rules and removes its files. One thread at a time.
#pragma once

#include "service/family.hpp"
#include "service/member.hpp"

namespace latmet::service {

// When the run joins: replaces the run that it succeeds, or notes a parent that has yet to end.
void find_predecessor(const Member &member, const Listing &listing, const Family &family,
                      Allocator allocator);
// At later publications: replaces that parent if it has ended.
void watch_predecessor(const Member &member, const Family &family);
void forget_predecessor();

// In a fork child: notes the nearest ancestor that has published.
void note_publishing_ancestor(const os::Process &process);
bool has_publishing_ancestor();
// Whether this process is the daemon that the ancestor became. If so, it must publish at exit even
// with no calls, or the ancestor would be listed as dead.
bool succeeds_publishing_ancestor(const ServiceDirectory &service);

} // namespace latmet::service
