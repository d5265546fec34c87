#include "timers/slow_call.hpp"

#include "log/sink.hpp"
#include "os/clock.hpp"
#include "os/seccomp.hpp"
#include "os/threads.hpp"
#include "report/cause.hpp"
#include "report/due_lines.hpp"
#include "report/explain.hpp"
#include "report/loops.hpp"
#include "store/pauses.hpp"
#include "store/stuck_age.hpp"
#include "timers/named_lock.hpp"

namespace latmet::timers {
namespace {

// If neither the code nor a setting gives a limit, a call up to this long gets only a note.
constexpr uint64_t default_warning_limit_ns = 3 * second;
constexpr size_t max_name_as_passed_size = 1024;

constinit os::Atomic<uint64_t> last_id;

// Holds the text that a slow call's facts point to, until the call has been copied.
struct TextStore {
    store::Label enclosing_label;
    store::TraceId enclosing_trace;
    os::ThreadName thread_name;
    os::ThreadName holder_name;
    os::Scratch memory{size_t{8} * 1024}; // takes none unless the monitor observed the call
};

// With a low limit every call is slow, so calls within a millisecond share one reading of the name.
os::ThreadName own_name() {
    static constinit thread_local os::ThreadName name;
    static constinit thread_local uint64_t expiry_ns;
    const uint64_t now_ns = os::monotonic_ns();
    if (now_ns >= expiry_ns) {
        name = os::may_read_files() ? os::read_thread_name(0) : os::ThreadName();
        expiry_ns = now_ns + millisecond;
    }
    return name;
}

// Gives the call an id, and links it to the scopes that are open round it.
void add_enclosing_scopes(store::Thread *thread, FinishedCall &call, TextStore &texts) {
    store::KeptSlowCall &facts = call.facts;
    if (facts.id == 0)
        facts.id = new_call_id();
    const bool is_stage = facts.parent != 0; // it is inside its span, and not inside any scope
    if (is_stage || thread == nullptr || !thread->tree.is_in_scope())
        return;
    store::Node &parent = thread->tree.innermost();
    if (parent.id == 0)
        parent.with_extras().id = new_call_id();
    facts.parent = parent.id;
    // A span has inherited its trace ID from the scope in which it began.
    if (facts.trace_id.empty() && call.extent != Extent::span) {
        texts.enclosing_trace = thread->tree.nearest_trace();
        facts.trace_id = texts.enclosing_trace.text();
    }
    for (const store::Node *scope = &parent; scope->depth != 0 && facts.label.empty();
         scope = scope->parent.load_relaxed()) {
        // In an event loop, the scope in which a span ends may belong to another request.
        const bool began_later = call.extent == Extent::span &&
                                 scope->call.start_ns.load_relaxed() > call.timing.start_ns();
        const store::Row *row = scope->call.row.load_as_writer();
        if (!began_later && scope->call.label.is_set() && row->shows_labels.load_relaxed()) {
            texts.enclosing_label = scope->call.label.read();
            facts.in = texts.enclosing_label.text();
            facts.enclosing_row = row;
            return;
        }
    }
}

void add_cause(store::Thread &thread, FinishedCall &call) {
    if (call.baseline.thread != thread.id.load_relaxed())
        return;
    const os::Usage usage = os::read_usage_after_call(call.baseline.thread);
    // The next call must take a new baseline, or it would be charged with this one.
    thread.usage_expiry_ns = 0;
    if (usage.thread != 0)
        report::find_cause(call.baseline, usage, call.facts);
}

// Copies from the monitor's observations the wait that it saw for longest during the call, and the
// stack that it saw most often. Returns whether it saw another thread wait for this one.
bool recall_observations(const FinishedCall &call, store::Wait &wait,
                         store::StackCounts::Commonest &commonest, Allocator allocator) {
    if (!store::ObservationsGuard::any())
        return false;
    const uint64_t start_ns = call.timing.start_ns();
    const store::ObservationsGuard observations;
    const store::Observation *observation =
        observations.find(static_cast<uint32_t>(call.facts.thread), call.timing.end_ns);
    if (observation == nullptr)
        return false;
    const bool latest_is_after_call = observation->latest.from_ns > call.timing.end_ns;
    const store::Wait &longest =
        latest_is_after_call ? *observation->longest_before : observation->longest_since(start_ns);
    if (longest.was_seen_since(start_ns)) {
        wait = longest;
        if (!wait.keep(allocator))
            wait = {};
    }
    commonest = observation->stack_counts.commonest_since(start_ns);
    return observation->awaited_ns > start_ns;
}

// Returns whether another thread was seen to wait for this one, which makes the call a culprit.
[[gnu::noinline]] bool add_wait_and_stack(FinishedCall &call, TextStore &texts) {
    const Allocator allocator = texts.memory.allocator();
    store::Wait wait;
    store::StackCounts::Commonest commonest;
    const bool was_awaited = recall_observations(call, wait, commonest, allocator);
    settle_holder({call.timing.start_ns(), call.timing.end_ns}, wait, texts.holder_name);
    report::add_wait_to_slow_call(wait, commonest, call.facts, allocator);
    return was_awaited;
}

// Lets the spans of an event loop on this thread name the call. Returns whether it held any up.
[[gnu::noinline]] bool offer_as_blocker(store::Thread &thread, const FinishedCall &call) {
    const store::KeptSlowCall &facts = call.facts;
    const bool has_own_label = !facts.label.empty();
    const Text label = has_own_label ? facts.label : facts.in;
    return store::remember_possible_blocker(
        thread, {facts.row,
                 {call.timing.start_ns(), call.timing.end_ns},
                 store::exempt_ns_inside(thread, call.timing.start_ns()),
                 store::Label(label.data, label.size),
                 has_own_label ? facts.row : facts.enclosing_row});
}

// Fills in the call's facts, and returns whether it is a culprit. It may make system calls.
bool explain(const store::Row &row, FinishedCall &call, TextStore &texts) {
    store::Thread *thread = store::current_thread();
    store::KeptSlowCall &facts = call.facts;
    facts.row = &row;
    facts.path = row.path;
    facts.ns = call.timing.ns;
    if (thread != nullptr && row.cause.load_relaxed())
        add_cause(*thread, call);
    const uint64_t began_wall_ns =
        call.began_wall_ns != 0 ? call.began_wall_ns : os::wall_time_ago(facts.ns);
    facts.began_ms = static_cast<stats::UnixMs>(began_wall_ns / millisecond);
    facts.thread = thread != nullptr ? thread->id.load_relaxed() : os::thread_id();
    add_enclosing_scopes(thread, call, texts);
    if (call.extent == Extent::recorded)
        return false;

    store::check_for_pause_after_call();
    const bool was_paused = store::paused_since(call.timing.start_ns()) > facts.ns / 2;
    if (was_paused)
        facts.cause = "paused";
    if (call.loop_thread != 0 && !was_paused)
        report::explain_ended_loop_span(call.loop_thread,
                                        {call.timing.start_ns(), call.timing.end_ns}, facts,
                                        texts.memory.allocator());
    if (call.extent == Extent::span)
        return false;
    // What a paused thread was waiting for is not why its call was slow.
    const bool was_awaited = !was_paused && add_wait_and_stack(call, texts);
    const bool may_have_blocked_loop =
        store::any_loop() && thread != nullptr && !was_paused && !row.is_exempt();
    const bool has_blocked_loop = may_have_blocked_loop && offer_as_blocker(*thread, call);
    texts.thread_name = own_name();
    facts.thread_name = texts.thread_name.text();
    return was_awaited || has_blocked_loop;
}

log::Severity severity_of(const store::Row &row, const FinishedCall &call) {
    const bool has_limit = row.given_limit_ns(call.timing.limit_in_code_ns) != settings::unset;
    return has_limit || call.busy_ns() > default_warning_limit_ns ? log::Severity::warning
                                                                  : log::Severity::note;
}

[[gnu::noinline]] bool post_line(log::Severity severity, const FinishedCall &call) {
    log::SlowEvent event{.call = call.facts.without_secrets(), .nested_ns = call.timing.nested_ns};
    if (call.extent != Extent::thread && call.facts.state.empty())
        event.call.thread = 0;
    // The name that was passed may also be the label, and then `labels=off` hides it too.
    const bool label_is_hidden = !call.facts.label.empty() && event.call.label.empty();
    char name[max_name_as_passed_size];
    if (const char *passed = call.name_as_passed; passed != nullptr && !label_is_hidden)
        event.name_as_passed = format::clean_marking_cut({passed, strnlen(passed, sizeof name + 1)},
                                                         {name, sizeof name});
    return log::post(log::priority_of(severity), event);
}

} // namespace

uint64_t new_call_id() {
    return last_id.add_fetch(1);
}

void book_slow_call(store::Row &row, store::Node *node, FinishedCall &call) {
    const Timing &timing = call.timing;
    TextStore texts;
    const bool is_culprit = explain(row, call, texts);
    add_to_statistics(row, node, call);

    const os::LockGuard guard(row.lock);
    row.state.slow_count++;
    row.state.slow_ns += timing.ns;
    store::remember_slow_call(call.facts);
    const log::Severity severity = severity_of(row, call);
    const bool admitted =
        (is_culprit && report::admit_culprits_line(row, severity, timing.ns, timing.end_ns)) ||
        report::admit_line(row, severity, timing.ns, timing.end_ns);
    if (admitted && post_line(severity, call) && !call.facts.trace_id.empty())
        store::keep_exemplar(row.state.exemplar, call.facts);
}

} // namespace latmet::timers
