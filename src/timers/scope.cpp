#include "timers/scope.hpp"

namespace latmet::timers {
namespace {

store::Frame *inner_frame(store::Frame &outer) {
    if (outer.inner.get() == nullptr && outer.depth < max_scope_depth) {
        store::Frame *frame = os::lasting_memory.make<store::Frame>(os::Need::structure);
        if (frame != nullptr) {
            frame->outer = &outer;
            frame->depth = outer.depth + 1;
            outer.inner.release(frame); // pairs with for_each_open_call
        }
    }
    return outer.inner.get();
}

[[gnu::always_inline]] inline latmet_scope_ enter(store::Thread &thread, store::Frame &frame,
                                                  store::Row &row, uint64_t limit_ns) {
    const uint64_t now_ns = take_baseline_for(row, thread, frame.baseline, os::now());
    thread.innermost = &frame;
    frame.nested_ns = 0;
    frame.frameless = 0;
    const uint64_t generation = frame.call.open(row, now_ns, thread.id);
    return {{scope_has_frame, os::word_of(&frame), generation, limit_ns, 0, 0}};
}

[[gnu::cold, gnu::noinline]] latmet_scope_ open_any_frame(store::Thread *thread, store::Row &row,
                                                          uint64_t limit_ns) {
    store::begin_timing();
    store::Frame *outer = thread != nullptr ? thread->innermost : nullptr;
    if (store::Frame *frame = outer != nullptr ? inner_frame(*outer) : nullptr)
        return enter(*thread, *frame, row, limit_ns);
    os::health.overflow.add(1);
    return begin_frameless(outer, &row, limit_ns, os::now());
}

// The scope's frame, if it is still open on this thread. Scopes left open inside it were skipped by
// longjmp, and are discarded.
store::Frame *unwind_to(store::Thread *thread, const latmet_scope_ &scope) {
    for (store::Frame *frame = thread != nullptr ? thread->innermost : nullptr; frame != nullptr;
         frame = frame->outer) {
        if (frame->depth != 0 && os::word_of(frame) == scope.private_[scope_frame] &&
            frame->call.generation.get() == scope.private_[scope_generation]) {
            thread->discard_scopes_inside(*frame);
            return frame;
        }
    }
    return nullptr;
}

uint32_t count_found_by(const latmet_scope_ &scope) {
    return static_cast<uint32_t>(scope.private_[scope_kind] >> scope_kind_bits);
}

[[gnu::cold, gnu::noinline]] void end_any_frameless_scope(latmet_scope_ &scope) {
    const uint64_t *words = scope.private_;
    const uint32_t found = count_found_by(scope);
    // So that what is left on the stack cannot end it again.
    scope.private_[scope_kind] = scope_is_nothing;
    store::Frame *outer = unwind_to(store::current_thread, scope);
    if (outer != nullptr)
        outer->frameless = found;
    const uint64_t index = words[scope_row] ^ seal_of(words[scope_start_ns]);
    if (index > store::rows.size())
        return;
    store::Row &row = index != 0 ? store::rows[static_cast<uint32_t>(index)] : store::other_row();
    const uint64_t now_ns = os::now();
    const uint64_t ns = duration_between(words[scope_start_ns], now_ns);
    if (outer != nullptr && found == 0)
        outer->nested_ns += ns;
    book_any_call(row, {ns, now_ns, words[scope_limit_ns]}, {});
}

} // namespace

latmet_scope_ open_frame(store::Thread &thread, store::Row &row, uint64_t limit_ns) {
    store::Frame *frame = thread.innermost->inner.get();
    if (frame == nullptr || !store::timing_has_begun.get()) [[unlikely]]
        return open_any_frame(&thread, row, limit_ns);
    return enter(thread, *frame, row, limit_ns);
}

latmet_scope_ begin_any_scope(store::Site *site, uint64_t limit_ns) {
    store::Thread *thread = store::this_thread();
    store::Frame *outer = thread != nullptr ? thread->innermost : nullptr;
    if (site == nullptr) {
        os::health.misuse.add(1);
        return begin_frameless(outer, nullptr, 0, 0);
    }
    store::Row *row = outer != nullptr ? known_row_in(*outer, *site) : store::known_row_of(*site);
    if (outer != nullptr && outer->depth == max_scope_depth)
        row = &store::other_row();
    if (row == nullptr)
        row = &store::find_or_add_row(outer != nullptr ? outer->call.row.get() : nullptr, *site);
    if (!row->enabled.get())
        return begin_frameless(outer, nullptr, 0, 0);
    return open_any_frame(thread, *row, limit_ns);
}

void end_frameless_scope(latmet_scope_ &scope) {
    const store::Thread *thread = store::current_thread;
    if (scope.private_[scope_row] != 0 || !is_innermost(thread, scope))
        return end_any_frameless_scope(scope);
    thread->innermost->frameless = count_found_by(scope);
}

void end_any_scope(latmet_scope_ &scope, uint64_t now_ns) {
    store::Thread *thread = store::current_thread;
    if (store::Frame *frame = unwind_to(thread, scope))
        close_frame(*thread, *frame, scope.private_[scope_limit_ns], now_ns);
    else
        os::health.misuse.add(1);
}

void book_any_scope(const store::Frame &frame, const Timing &timing) {
    book_any_call(
        *frame.call.row.get(), timing,
        {.label = frame.call.label.read(), .baseline = frame.baseline, .call = &frame.call});
}

void label_scope(const char *label) {
    const store::Thread *thread = store::current_thread;
    if (thread != nullptr && thread->innermost->depth != 0 && thread->innermost->frameless == 0)
        thread->innermost->call.label.write(store::Label(label));
}

} // namespace latmet::timers
