// What a fork child has of its parent's statistics. Dropping that touches every row, and most
// children only exec, so it waits for the child's first use of latmet.
#pragma once

namespace latmet::store {

// In the fork handler. It sends every call down a slow path, each of which comes here next.
void note_fork();

// Does nothing unless there has been a fork since. Hold no lock.
void drop_inheritance();

} // namespace latmet::store
