// A fork child inherits its parent's statistics, and must drop them. That touches every row, and
// most children only exec, so the child does it at its first use of latmet.
#pragma once

namespace latmet::store {

// The child's fork handler calls this. It sends the next call of every kind down a slow path, and
// each of those paths calls drop_inheritance.
void note_fork();

// Drops the parent's statistics, if this process still has them. The caller must hold no lock.
void drop_inheritance();

} // namespace latmet::store
