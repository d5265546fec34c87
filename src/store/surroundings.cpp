#include "store/surroundings.hpp"

#include "store/open_calls.hpp"
#include "store/pauses.hpp"

namespace latmet::store {

// For a thread's outermost open calls, in pairs: the start, and the time that does not count.
struct Excuses : os::Versioned<32> {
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

constexpr size_t remembered_threads = 64;
constinit os::Atomic<Thread *> found_by_id[remembered_threads];

template <class Visit>
void for_each_call_of(Thread &thread, Visit visit) {
    for_each_latency_call(thread, visit);
    for_each_nested_call(thread, visit);
}

// When the thread entered a scope inside this call that is meant to last, if it is in one now.
uint64_t lasting_since(const CallView &seen) {
    uint64_t since_ns = never;
    bool is_inside = false;
    for_each_nested_call(*seen.owner, [&](const CallView &scope) {
        if ((is_inside || scope.start_ns > seen.start_ns) &&
            scope.row->stuck_ns.load_relaxed() == settings::meant_to_last)
            since_ns = lesser(since_ns, scope.start_ns);
        is_inside = is_inside || scope.call == seen.call;
    });
    return since_ns;
}

uint64_t excused_ns(const CallView &seen) {
    // Acquire: pairs with excuse_open_calls.
    const Excuses *excuses = seen.owner->excuses.load_acquire();
    Excuses::Words words;
    return excuses != nullptr && excuses->read(words) ? Excuses::ns_for(words, seen.start_ns) : 0;
}

} // namespace

Thread *thread_with_id(uint32_t id) {
    // Acquire and release: they pair with each other.
    Thread *thread = found_by_id[id % remembered_threads].load_acquire();
    if (thread != nullptr && thread->id.load_relaxed() == id)
        return thread;
    for (thread = first_thread(); thread != nullptr; thread = thread->next) {
        if (thread->id.load_relaxed() == id) {
            found_by_id[id % remembered_threads].store_release(thread);
            break;
        }
    }
    return thread;
}

Text innermost_path_of(Thread &thread) {
    CallView last;
    for_each_call_of(thread, [&](const CallView &seen) {
        if (seen.start_ns >= last.start_ns)
            last = seen;
    });
    return last.row != nullptr ? last.row->path : Text();
}

Label label_round(const CallView &seen) {
    Label nearest;
    if (seen.owner == nullptr)
        return nearest;
    bool is_outside = true;
    for_each_nested_call(*seen.owner, [&](const CallView &scope) {
        is_outside = is_outside && scope.call != seen.call && scope.start_ns <= seen.start_ns;
        const Label label = is_outside && scope.row->shows_labels.load_relaxed()
                                ? scope.call->label.read()
                                : Label();
        if (!label.text().empty() && scope.is_still_open())
            nearest = label;
    });
    return nearest;
}

uint64_t stuck_age_ns(const CallView &seen, uint64_t now_ns) {
    uint64_t age_ns = seen.age_ns(now_ns);
    if (seen.owner != nullptr) {
        // In this order, since a scope is excused before it closes.
        age_ns = seen.age_ns(lesser(now_ns, lasting_since(seen)));
        age_ns = saturating_subtract(age_ns, excused_ns(seen));
    }
    return saturating_subtract(age_ns, paused_since(seen.start_ns));
}

bool is_stuck(const CallView &seen, uint64_t now_ns) {
    const uint64_t stuck_ns = seen.row->stuck_ns.load_relaxed();
    return stuck_ns < settings::meant_to_last && seen.age_ns(now_ns) >= stuck_ns &&
           stuck_age_ns(seen, now_ns) >= stuck_ns;
}

void excuse_open_calls(Thread &thread, uint64_t start_ns, uint64_t ns) {
    Excuses *excuses = thread.excuses.load_relaxed();
    if (excuses == nullptr && (excuses = os::lasting_memory.make<Excuses>(os::Need::detail)))
        thread.excuses.store_release(excuses);
    Excuses::Words before;
    if (excuses == nullptr || !excuses->read(before))
        return;
    Excuses::Words after = {};
    size_t used = 0;
    // Scopes inside it that are meant to last have been counted already.
    ns = saturating_subtract(ns, Excuses::ns_for(before, start_ns));
    for_each_call_of(thread, [&](const CallView &seen) {
        if (used == Excuses::size || seen.start_ns > start_ns)
            return;
        after[used++] = seen.start_ns;
        after[used++] = Excuses::ns_for(before, seen.start_ns) + ns;
    });
    excuses->write(after);
}

} // namespace latmet::store
