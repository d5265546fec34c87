// Scopes that the host left without ending them: by longjmp, or by suspending a coroutine or fiber.
#pragma once

#include "store/thread.hpp"

namespace latmet::timers {

// The host's stack pointer at its call. For a function of the API, and what is inlined into that.
[[gnu::always_inline]] inline uintptr_t callers_stack() {
    return reinterpret_cast<uintptr_t>(__builtin_dwarf_cfa());
}

// Discards the scopes and watched timers that a call from `here` shows to be gone, as one misuse.
void notice_jumps(store::Thread &thread, store::StackPosition here);

// The same for watched timers alone, at the end of a scope.
void close_watches_left(store::Thread &thread, store::StackPosition here);

// For the end of a scope that is not the innermost. Discards those inside it, as one misuse.
void discard_scopes_inside(store::Thread &thread, const store::Node &scope);

// For the end of a scope that is not open on this thread. It may write a line.
void note_stray_end();

} // namespace latmet::timers
