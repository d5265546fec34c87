// For `loop=on`: finds the slow call that kept a span's thread from getting on with the span. That
// call is the span's blocker, and the span is one of its victims.
//
// A victim usually ends after its blocker, so each thread remembers its latest slow calls.
#pragma once

#include "store/interest.hpp"
#include "store/open_calls.hpp"
#include "store/wait.hpp"

namespace latmet::store {

struct Blocker {
    const Row *row = nullptr; // null if there is no blocker
    Stretch time{};
    uint64_t exempt_ns = 0; // the part of that time in which it waited on purpose
    Label label{};          // its own, or else that of the nearest enclosing scope
    const Row *label_row = nullptr;

    bool covers_most_of(Stretch span) const {
        return saturating_subtract(time.within(span).ns(), exempt_ns) > span.ns() / 2;
    }
};

inline bool is_loop_span(const CallView &call) {
    return call.is_span() && call.row->is_loop.load_relaxed() && call.row->enabled.load_relaxed();
}

// Calls `visit(call)` for each such span that is open.
template <class Visit>
void for_each_loop_span(Visit visit) {
    CallView span;
    for (uint32_t number = any_loop() ? span_slot_count() : 0; number != 0; number--) {
        if (read_call(span_slot(number), span) && is_loop_span(span))
            visit(span);
    }
}

// For a slow call that has just ended on `thread`, which is the caller's. Returns whether it has
// victims.
bool remember_possible_blocker(Thread &thread, const Blocker &call);

// Finds the innermost slow call on the thread with that ID which covered most of `span`. If that
// call is still open, `open_call` is set to it.
void find_blocker(uint32_t thread, Stretch span, Blocker &found, CallView &open_call);

} // namespace latmet::store
