// Scopes: the calls that nest. Each open one has a frame in its thread's chain.
#pragma once

#include "latmet/latmet.h"
#include "store/first_call.hpp"
#include "store/rows.hpp"
#include "timers/call.hpp"
#include "timers/cause.hpp"

namespace latmet::timers {

constexpr uint32_t max_scope_depth = 100;

// The words of a latmet_scope_. A scope with a frame has its own frame and generation in them. One
// without, because it is switched off or past a bound, has those of the frame that it is in.
enum { scope_kind, scope_frame, scope_generation, scope_limit_ns, scope_row, scope_start_ns };
enum : uint64_t { scope_is_nothing, scope_has_frame, scope_is_frameless };
// A frameless scope keeps, above its kind, the count that it found in its frame.
constexpr unsigned scope_kind_bits = 8;

// C lets a goto skip a scope's start and still run its end, on whatever the stack holds. So the end
// follows no pointer in the words: it looks for the frame among the thread's, and a row goes by its
// number, under a seal.
inline uint64_t seal_of(uint64_t start_ns) {
    return (start_ns * 0x9e3779b97f4a7c15 | uint64_t{1} << 63) >> 16 << 16;
}

[[gnu::cold]] latmet_scope_ begin_any_scope(store::Site *site, uint64_t limit_ns);
[[gnu::cold]] void end_any_scope(latmet_scope_ &scope, uint64_t now_ns);
void end_frameless_scope(latmet_scope_ &scope);
[[gnu::cold]] void book_any_scope(const store::Frame &frame, const Timing &timing);

// Null if the site has not been used there before.
[[gnu::always_inline]] inline store::Row *known_row_in(const store::Frame &frame,
                                                       const store::Site &site) {
    const store::Row *parent = frame.call.row.get();
    return parent == nullptr ? store::known_row_of(site) : store::known_row_under(*parent, site);
}

// `row` is null for a scope that is not measured.
[[gnu::always_inline]] inline latmet_scope_ begin_frameless(store::Frame *outer, store::Row *row,
                                                            uint64_t limit_ns, uint64_t start_ns) {
    const uint64_t sealed_row = row != nullptr ? seal_of(start_ns) | row->index : 0;
    if (outer == nullptr || outer->depth == 0) {
        const uint64_t kind = row != nullptr ? scope_is_frameless : scope_is_nothing;
        return {{kind, 0, 0, limit_ns, sealed_row, start_ns}};
    }
    return {{uint64_t{outer->frameless++} << scope_kind_bits | scope_is_frameless,
             os::word_of(outer), outer->call.generation.get(), limit_ns, sealed_row, start_ns}};
}

// Apart from begin_scope, so that a switched-off scope does not pay for its registers.
latmet_scope_ open_frame(store::Thread &thread, store::Row &row, uint64_t limit_ns);

[[gnu::always_inline]] inline latmet_scope_ begin_scope(store::Site *site, uint64_t limit_ns) {
    store::Thread *thread = store::current_thread;
    store::Row *row =
        thread != nullptr && site != nullptr ? known_row_in(*thread->innermost, *site) : nullptr;
    if (row == nullptr) [[unlikely]]
        return begin_any_scope(site, limit_ns);
    if (!row->enabled.get())
        return begin_frameless(thread->innermost, nullptr, 0, 0);
    return open_frame(*thread, *row, limit_ns);
}

// For the thread's innermost frame.
[[gnu::always_inline]] inline void close_frame(store::Thread &thread, store::Frame &frame,
                                               uint64_t limit_ns, uint64_t now_ns) {
    const uint64_t ns = duration_between(frame.call.start_ns.get(), now_ns);
    const Timing timing{ns, now_ns, limit_ns, lesser(frame.nested_ns, ns)};
    frame.call.close();
    frame.outer->nested_ns += ns;
    thread.innermost = frame.outer;
    if (!book_ordinary_call(&thread, *frame.call.row.get(), timing, frame.call.label.is_set()))
        [[unlikely]]
        book_any_scope(frame, Timing(timing));
}

[[gnu::always_inline]] inline bool is_innermost(const store::Thread *thread,
                                                const latmet_scope_ &scope) {
    return thread != nullptr && os::word_of(thread->innermost) == scope.private_[scope_frame] &&
           thread->innermost->call.generation.get() == scope.private_[scope_generation];
}

[[gnu::always_inline]] inline void end_scope(latmet_scope_ &scope) {
    if (scope.private_[scope_kind] != scope_has_frame)
        return end_frameless_scope(scope);
    const uint64_t now_ns = os::now();
    store::Thread *thread = store::current_thread;
    if (!is_innermost(thread, scope)) [[unlikely]]
        return end_any_scope(scope, now_ns);
    close_frame(*thread, *os::pointer_in<store::Frame>(scope.private_[scope_frame]),
                scope.private_[scope_limit_ns], now_ns);
}

void label_scope(const char *label);

} // namespace latmet::timers
