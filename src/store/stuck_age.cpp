#include "store/stuck_age.hpp"

#include "store/open_calls.hpp"
#include "store/pauses.hpp"

namespace latmet::store {

// Two words for each of a thread's 16 outermost open calls: its start, and the time that it has
// spent in exempt scopes that have ended.
struct ExemptTimes : os::Versioned<32> {
    static constexpr size_t size = sizeof(Words) / sizeof(uint64_t);

    static uint64_t ns_for(const Words &words, uint64_t start_ns) {
        for (size_t i = 0; i < size; i += 2) {
            if (words[i] == start_ns)
                return words[i + 1];
        }
        return 0;
    }
};

namespace {

// When the thread entered the exempt scope inside `call` that it is in now, or else `never`.
uint64_t exempt_since(const CallView &call) {
    uint64_t since_ns = never;
    bool has_passed_call = false;
    for_each_nested_call(*call.owner, [&](const CallView &scope) {
        const bool is_inside = has_passed_call || scope.start_ns > call.start_ns;
        if (is_inside && scope.row->stuck_ns.load_relaxed() == settings::meant_to_last)
            since_ns = lesser(since_ns, scope.start_ns);
        has_passed_call = has_passed_call || scope.slot == call.slot;
    });
    return since_ns;
}

uint64_t ended_exempt_ns(const CallView &call) {
    // Acquire: pairs with exempt_enclosing_calls.
    const ExemptTimes *times = call.owner->exempt_times.load_acquire();
    ExemptTimes::Words words;
    return times != nullptr && times->read(words) ? ExemptTimes::ns_for(words, call.start_ns) : 0;
}

} // namespace

uint64_t stuck_age_ns(const CallView &call, uint64_t now_ns) {
    uint64_t age_ns = call.age_ns(now_ns);
    if (call.is_span()) {
        const StageView stage = stage_of(call);
        if (stage.row != nullptr && stage.row->stuck_ns.load_relaxed() == settings::meant_to_last)
            age_ns = call.age_ns(lesser(now_ns, stage.start_ns));
        age_ns = saturating_subtract(age_ns, stage.exempt_ns);
    } else {
        // A scope's time is recorded before the scope closes. So in this order, a scope that ends
        // meanwhile may be subtracted twice, but is never missed.
        age_ns = call.age_ns(lesser(now_ns, exempt_since(call)));
        age_ns = saturating_subtract(age_ns, ended_exempt_ns(call));
    }
    return saturating_subtract(age_ns, paused_since(call.start_ns));
}

bool is_stuck(const CallView &call, uint64_t now_ns) {
    const uint64_t stuck_ns = call.row->stuck_ns.load_relaxed();
    const bool is_on = stuck_ns < settings::meant_to_last;
    return is_on && call.age_ns(now_ns) >= stuck_ns && stuck_age_ns(call, now_ns) >= stuck_ns;
}

void exempt_enclosing_calls(Thread &thread, uint64_t start_ns, uint64_t ns) {
    if (thread.exempt_times.load_relaxed() == nullptr)
        thread.exempt_times.store_release(os::lasting_memory.make<ExemptTimes>(os::Need::detail));
    ExemptTimes *times = thread.exempt_times.load_relaxed();
    ExemptTimes::Words before;
    if (times == nullptr || !times->read(before))
        return;
    ExemptTimes::Words after = {};
    size_t used = 0;
    // Exempt scopes inside this one have been counted already.
    ns = saturating_subtract(ns, ExemptTimes::ns_for(before, start_ns));
    for_each_call_of(thread, [&](const CallView &call) {
        if (used == ExemptTimes::size || call.start_ns > start_ns)
            return;
        after[used++] = call.start_ns;
        after[used++] = ExemptTimes::ns_for(before, call.start_ns) + ns;
    });
    times->write(after);
}

} // namespace latmet::store
