// Visits the open calls of one thread or of the whole process, without stopping any thread.
#pragma once

#include "stats/function_ref.hpp"
#include "store/row.hpp"
#include "store/span_slots.hpp"

namespace latmet::store {

using VisitCall = FunctionRef<void(const CallView &)>;

// Each returns false if no call is open there, or if it ended while it was being read.
bool read_call(Node &scope, Thread &owner, CallView &call);
bool read_call(Watch &timer, Thread &owner, CallView &call);
bool read_call(LatencyCell &timer, Thread &owner, CallView &call);
bool read_call(SpanSlot &span, CallView &call);

// Calls `visit(call)` for a thread's scopes and watched timers, outermost first. The two kinds are
// kept apart, so they are merged here by their start times.
void for_each_nested_call(Thread &thread, VisitCall visit);

void for_each_latency_call(Thread &thread, VisitCall visit);

// Visits every open call of one thread. Spans belong to no thread.
void for_each_call_of(Thread &thread, VisitCall visit);

// Calls `visit(call, is_nested)` for every open call. Scopes and watched timers are nested, and
// those of one thread come together, outermost first.
void for_each_open_call(FunctionRef<void(const CallView &, bool)> visit);

// Returns null if that thread has timed nothing.
Thread *thread_with_id(uint32_t id);

// Of the thread's open calls that began no later than `time_ns`, returns the one that began last.
// Its `row` is null if there is none.
CallView innermost_call_of(Thread &thread, uint64_t time_ns = never);
Text innermost_path_of(Thread &thread);

// The label of the nearest enclosing scope that has one.
Label enclosing_label_of(const CallView &call, const Row **row_of_scope = nullptr);
// The call's own trace ID, or else that of the nearest enclosing scope that has one.
TraceId trace_of(const CallView &call);

} // namespace latmet::store
