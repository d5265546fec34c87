// The entry points that give an open scope or span a label or a trace ID, or mark it as failed.
#include "api/error.hpp"
#include "latmet/latmet.h"
#include "timers/scope.hpp"
#include "timers/span.hpp"

using namespace latmet;
using api::is_missing;

void latmet_scope_label(const char *label) {
    if (store::Node *scope = timers::scope_in_hand(timers::callers_stack()))
        timers::label_scope(*scope, store::Label(label));
}

void latmet_scope_label_n(const char *text, size_t size) {
    if (store::Node *scope = timers::scope_in_hand(timers::callers_stack()))
        timers::label_scope(*scope, store::Label(text, size));
}

void latmet_span_label(latmet_span *span, const char *label) {
    if (!is_missing(span))
        timers::label_span(*span, store::Label(label));
}

void latmet_span_label_n(latmet_span *span, const char *text, size_t size) {
    if (!is_missing(span))
        timers::label_span(*span, store::Label(text, size));
}

void latmet_scope_trace(const char *id) {
    if (store::Node *scope = timers::scope_in_hand(timers::callers_stack()))
        timers::trace_scope(*scope, store::TraceId(id));
}

void latmet_span_trace(latmet_span *span, const char *id) {
    if (!is_missing(span))
        timers::trace_span(*span, store::TraceId(id));
}

void latmet_scope_fail(void) {
    if (store::Node *scope = timers::scope_in_hand(timers::callers_stack()))
        scope->failed = true;
}

void latmet_scope_waits_for(const volatile void *resource) {
    if (store::Node *scope = timers::scope_in_hand(timers::callers_stack()))
        scope->awaited.store_relaxed(reinterpret_cast<uintptr_t>(resource));
}

void latmet_span_fail(latmet_span *span) {
    if (!is_missing(span))
        timers::fail_span(*span);
}
