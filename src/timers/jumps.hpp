// Finds the scopes and watched timers that the host left without ending them, by longjmp or by
// suspending a coroutine or a fiber. It only compares addresses, and never reads the host's stack.
// A stack grows downwards, so a call from above an open scope's variable has left that scope.
#pragma once

#include "store/thread.hpp"

namespace latmet::timers {

// The host's stack pointer when it called latmet. Use this only in an entry point of the API, or in
// code that is inlined into one.
[[gnu::always_inline]] inline uintptr_t callers_stack() {
    return reinterpret_cast<uintptr_t>(__builtin_dwarf_cfa());
}

// Discards the scopes and watched timers that a call from `here` shows to have been left. Together
// they count as one misuse. It may write log lines.
void notice_jumps(store::Thread &thread, store::StackPosition here);

// Does the same for watched timers alone. The end of a scope calls it.
void close_watches_left(store::Thread &thread, store::StackPosition here);

// Discards the open scopes inside `scope`, if there are any. Together they count as one misuse.
// The caller must call log::flush afterwards.
void discard_scopes_inside(store::Thread &thread, const store::Node &scope);

// Counts the end of a scope that is not open on this thread. It may write a log line.
void note_stray_end();

} // namespace latmet::timers
