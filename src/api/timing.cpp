// The entry points of scopes, spans, recorded durations and counters.
#include "api/error.hpp"
#include "latmet/latmet.h"
#include "runtime/start.hpp"
#include "store/counter.hpp"
#include "timers/duration.hpp"
#include "timers/scope.hpp"
#include "timers/stages.hpp"

using namespace latmet;
using api::is_missing;

namespace {

store::Site *site_in(latmet_site *handle) {
    return reinterpret_cast<store::Site *>(handle);
}

} // namespace

latmet_site *latmet_get_site(const char *name) {
    runtime::start();
    return reinterpret_cast<latmet_site *>(store::site_named(name, store::Origin::run_time));
}

latmet_site *latmet_literal_site_(const char *name) {
    runtime::start();
    return reinterpret_cast<latmet_site *>(store::site_named(name, store::Origin::literal));
}

latmet_scope_ latmet_scope_begin_(latmet_site *site, uint64_t limit_ns) {
    // The result is built in the caller's own variable, whose address helps to detect a longjmp.
    latmet_scope_ scope;
    timers::begin_scope(scope, site_in(site), limit_ns);
    return scope;
}

void latmet_scope_end_(latmet_scope_ *scope) {
    timers::end_scope(*scope);
}

latmet_span latmet_begin(latmet_site *site) {
    return timers::begin_span(site_in(site));
}

void latmet_span_stage(latmet_span *span, latmet_site *site) {
    if (!is_missing(span) && !is_missing(site))
        timers::change_stage(*span, *site_in(site));
}

uint64_t latmet_end(latmet_span *span) {
    return is_missing(span) ? 0 : timers::end_span(*span, 0);
}

uint64_t latmet_end_limit(latmet_span *span, uint64_t limit_ns) {
    return is_missing(span) ? 0 : timers::end_span(*span, limit_ns);
}

void latmet_cancel(latmet_span *span) {
    if (!is_missing(span))
        timers::cancel_span(*span);
}

void latmet_record(latmet_site *site, uint64_t ns) {
    if (!is_missing(site))
        timers::book_duration(*site_in(site), ns);
}

void latmet_record_failed(latmet_site *site, uint64_t ns) {
    if (!is_missing(site))
        timers::book_any_duration(*site_in(site), ns, true, timers::callers_stack());
}

void latmet_count(latmet_site *site, uint64_t n) {
    store::add_to_counter(site_in(site), n);
}
