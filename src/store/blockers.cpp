#include "store/blockers.hpp"

#include "store/stuck_age.hpp"

namespace latmet::store {

struct EndedBlockers {
    os::Lock lock;
    uint32_t thread = 0; // a later thread takes over the state, but not these calls
    Blocker calls[8];
};

namespace {

// After this, the call cannot be most of any span.
uint64_t expiry_ns(const Blocker &call) {
    return call.row != nullptr ? saturating_add(call.time.to_ns, call.time.ns()) : 0;
}

bool is_inside(const Blocker &call, const Blocker &other) {
    return other.row == nullptr || call.time.from_ns > other.time.from_ns ||
           (call.time.from_ns == other.time.from_ns && call.time.to_ns < other.time.to_ns);
}

// Whether the call covers most of an open span, and could be most of it once that is slow or stuck.
bool has_victims(uint32_t thread, const Blocker &call) {
    // A process can have many thousands of spans, which a short call must not wait to look through.
    if (call.time.ns() < greater(shortest_loop_limit_ns.load_relaxed() / 2, millisecond))
        return false;
    bool found = false;
    for_each_loop_span([&](const CallView &span) {
        found = found || (span.thread == thread && call.time.ns() > alarming_age_ns(span) / 2 &&
                          call.covers_most_of({span.start_ns, call.time.to_ns}));
    });
    return found;
}

CallView find_open_blocker(Thread &thread, Stretch span) {
    CallView innermost;
    for_each_call_of(thread, [&](const CallView &call) {
        if (call.start_ns < innermost.start_ns || !call.row->enabled.load_relaxed() ||
            !Stretch{call.start_ns, span.to_ns}.is_most_of(span))
            return;
        const uint64_t now_ns = span.to_ns;
        const uint64_t exempt_ns = call.age_ns(now_ns) - stuck_age_ns(call, now_ns);
        const bool is_overdue = busy_age_ns(call, now_ns) > call.limit_ns || is_stuck(call, now_ns);
        if (is_overdue &&
            Blocker{call.row, {call.start_ns, now_ns}, exempt_ns}.covers_most_of(span))
            innermost = call;
    });
    return innermost;
}

} // namespace

bool remember_possible_blocker(Thread &thread, const Blocker &call) {
    if (thread.ended_blockers.load_relaxed() == nullptr) // the release pairs with find_blocker
        thread.ended_blockers.store_release(
            os::lasting_memory.make<EndedBlockers>(os::Need::detail));
    const uint32_t id = thread.id.load_relaxed();
    if (EndedBlockers *ended = thread.ended_blockers.load_relaxed()) {
        const os::LockGuard guard(ended->lock);
        Blocker *first_to_expire = ended->calls;
        for (Blocker &each : ended->calls) {
            if (ended->thread != id)
                each.row = nullptr;
            if (expiry_ns(each) < expiry_ns(*first_to_expire))
                first_to_expire = &each;
        }
        ended->thread = id;
        *first_to_expire = call;
    }
    return has_victims(id, call);
}

void find_blocker(uint32_t thread, Stretch span, Blocker &found, CallView &open_call) {
    Thread *state = thread != 0 ? thread_with_id(thread) : nullptr;
    if (state == nullptr)
        return;
    if (const CallView call = find_open_blocker(*state, span); call.row != nullptr) {
        found = {call.row, {call.start_ns, never}, 0, call.slot->label.read(), call.row};
        if (found.label.text().empty())
            found.label = enclosing_label_of(call, &found.label_row);
        if (!call.is_still_open()) // the label may be that of its next call
            found.label = {};
        open_call = call;
    }
    EndedBlockers *ended = state->ended_blockers.load_acquire();
    if (ended == nullptr)
        return;
    const os::LockGuard guard(ended->lock);
    for (const Blocker &call : ended->calls) {
        if (ended->thread == thread && call.row != nullptr && call.covers_most_of(span) &&
            is_inside(call, found)) {
            found = call;
            open_call = {};
        }
    }
}

} // namespace latmet::store
