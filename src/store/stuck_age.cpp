#include "store/stuck_age.hpp"

#include "store/interest.hpp"
#include "store/open_calls.hpp"
#include "store/pauses.hpp"
#include "store/timer_marks.hpp"

namespace latmet::store {
namespace {

// A kind of time that does not count. The value is the place of its word in ExemptTimes.
enum class Excuse : uint8_t { exempt = 1, idle = 2 };

} // namespace

// Three words for each of a thread's 16 outermost open calls: its start, and the time that it has
// spent in exempt calls and in idle calls that have ended.
struct ExemptTimes : os::Versioned<48> {
    static constexpr size_t size = sizeof(Words) / sizeof(uint64_t);

    static uint64_t ns_for(const Words &words, uint64_t start_ns, Excuse excuse) {
        for (size_t i = 0; i < size; i += 3) {
            if (words[i] == start_ns)
                return words[i + static_cast<size_t>(excuse)];
        }
        return 0;
    }
};

namespace {

bool has(const Row &row, Excuse excuse) {
    return excuse == Excuse::idle ? row.is_idle.load_relaxed() : row.is_exempt();
}

// A classic timer is open under its function's name, and is idle if it last ended in an idle row.
bool has(const CallView &call, Excuse excuse) {
    return has(*call.row, excuse) || (call.end_row != nullptr && has(*call.end_row, Excuse::idle));
}

// When the excused call or stage inside `call` began, if one is open, or else `never`.
uint64_t excused_since(const CallView &call, Excuse excuse) {
    if (has(call, excuse))
        return call.start_ns;
    if (call.is_span()) {
        const StageView stage = stage_of(call);
        return stage.row != nullptr && has(*stage.row, excuse) ? stage.start_ns : never;
    }
    uint64_t since_ns = never;
    for_each_latency_call(*call.owner, [&](const CallView &timer) {
        if (timer.start_ns >= call.start_ns && has(timer, Excuse::idle))
            since_ns = lesser(since_ns, timer.start_ns);
    });
    bool has_passed_call = false;
    for_each_nested_call(*call.owner, [&](const CallView &scope) {
        const bool is_inside = has_passed_call || scope.start_ns > call.start_ns;
        if (is_inside && has(scope, excuse))
            since_ns = lesser(since_ns, scope.start_ns);
        has_passed_call = has_passed_call || scope.slot == call.slot;
    });
    return since_ns;
}

uint64_t ended_ns(const Thread &thread, uint64_t start_ns, Excuse excuse) {
    // Acquire: pairs with exempt_enclosing_calls.
    const ExemptTimes *times = thread.exempt_times.load_acquire();
    ExemptTimes::Words words;
    return times != nullptr && times->read(words) ? ExemptTimes::ns_for(words, start_ns, excuse)
                                                  : 0;
}

// A scope's time is recorded before the scope closes. So in this order, a scope that ends meanwhile
// may be subtracted twice, but is never missed. The same goes for a stage.
uint64_t age_without(Excuse excuse, const CallView &call, uint64_t now_ns) {
    const uint64_t age_ns = call.age_ns(lesser(now_ns, excused_since(call, excuse)));
    if (!call.is_span())
        return saturating_subtract(age_ns, ended_ns(*call.owner, call.start_ns, excuse));
    const StageView stage = stage_of(call);
    return saturating_subtract(age_ns, excuse == Excuse::idle ? stage.idle_ns : stage.exempt_ns);
}

} // namespace

uint64_t stuck_age_ns(const CallView &call, uint64_t now_ns) {
    return saturating_subtract(age_without(Excuse::exempt, call, now_ns),
                               paused_since(call.start_ns));
}

bool is_stuck(const CallView &call, uint64_t now_ns) {
    const uint64_t stuck_ns = call.row->stuck_ns.load_relaxed();
    const bool is_on = stuck_ns < settings::meant_to_last;
    return is_on && call.age_ns(now_ns) >= stuck_ns && stuck_age_ns(call, now_ns) >= stuck_ns;
}

uint64_t busy_age_ns(const CallView &call, uint64_t now_ns) {
    return any_idle.load_relaxed() ? age_without(Excuse::idle, call, now_ns) : call.age_ns(now_ns);
}

bool is_idle_now(const CallView &call) {
    return any_idle.load_relaxed() && excused_since(call, Excuse::idle) != never;
}

uint64_t idle_ns_inside(const Thread &thread, uint64_t start_ns) {
    if (start_ns < thread.first_idle_end_ns)
        return thread.idle_ns;
    const TimerMark *mark = find_mark(thread, start_ns);
    return mark != nullptr ? thread.idle_ns - mark->idle_ns
                           : ended_ns(thread, start_ns, Excuse::idle);
}

uint64_t exempt_ns_inside(const Thread &thread, uint64_t start_ns) {
    return greater(idle_ns_inside(thread, start_ns), ended_ns(thread, start_ns, Excuse::exempt));
}

void exempt_enclosing_calls(Thread &thread, const Row &row, uint64_t start_ns, uint64_t ns) {
    // Exempt and idle calls inside this one have been counted already.
    const uint64_t idle_before_ns = idle_ns_inside(thread, start_ns);
    const uint64_t idle_ns = has(row, Excuse::idle) ? saturating_subtract(ns, idle_before_ns) : 0;
    const uint64_t exempt_ns = saturating_subtract(ns, exempt_ns_inside(thread, start_ns));
    if (thread.idle_ns == 0 && idle_ns != 0)
        thread.first_idle_end_ns = start_ns + ns;
    thread.idle_ns += idle_ns;

    if (thread.exempt_times.load_relaxed() == nullptr)
        thread.exempt_times.store_release(os::lasting_memory.make<ExemptTimes>(os::Need::detail));
    ExemptTimes *times = thread.exempt_times.load_relaxed();
    ExemptTimes::Words before;
    if (times == nullptr || !times->read(before))
        return;
    ExemptTimes::Words after = {};
    size_t used = 0;
    for_each_call_of(thread, [&](const CallView &call) {
        if (used == ExemptTimes::size || call.start_ns > start_ns)
            return;
        after[used++] = call.start_ns;
        after[used++] = ExemptTimes::ns_for(before, call.start_ns, Excuse::exempt) + exempt_ns;
        after[used++] = ExemptTimes::ns_for(before, call.start_ns, Excuse::idle) + idle_ns;
    });
    times->write(after);
}

} // namespace latmet::store
