#include "timers/scope.hpp"

#include "log/sink.hpp"
#include "store/bounds.hpp"
#include "store/first_call.hpp"
#include "store/interest.hpp"
#include "store/rows.hpp"
#include "store/stuck_age.hpp"
#include "timers/steps.hpp"

namespace latmet::timers {
namespace {

// An unlisted scope keeps its row's number in the host's variable, mixed with this seal. If a goto
// has skipped the scope's start, the variable holds leftovers, which almost surely lack the seal.
uint64_t seal_of(uint64_t start_ns) {
    return (start_ns * 0x9e3779b97f4a7c15 | uint64_t{1} << 63) >> 16 << 16;
}

// For a scope that is past a bound. It is timed and counted, but other threads cannot see it.
void begin_measured_unlisted(latmet_scope_ &scope, store::Node *outer, const store::Row &row,
                             uint64_t limit_ns) {
    uint64_t *words = scope.private_;
    if (outer != nullptr && outer->depth != 0) {
        begin_unlisted(scope, *outer);
    } else {
        words[scope_token] = 1;
        words[scope_outer_generation] = 0;
    }
    words[scope_limit_ns] = limit_ns;
    words[scope_start_ns] = os::now();
    words[scope_row] = seal_of(words[scope_start_ns]) | row.index;
}

bool is_open_already(const store::Node &innermost, const store::Site &site) {
    for (const store::Node *node = &innermost; node->depth != 0;
         node = node->parent.load_relaxed()) {
        if (node->site == &site)
            return true;
    }
    return false;
}

// Returns the scope's row, and sets `node` if the scope can have a node of its own.
store::Row &resolve(store::Tree &tree, store::Site &site, store::Node *&node) {
    store::Node &outer = tree.innermost();
    if (outer.depth == store::max_scope_depth) {
        store::note_bound(stats::Bound::depth);
        return store::other_row();
    }
    if ((node = tree.find(outer, site, store::Kind::scope)) != nullptr)
        return *node->call.row.load_relaxed();
    const bool recurs = is_open_already(outer, site);
    store::Row *row = store::find_or_add_row(outer.call.row.load_relaxed(), site, recurs);
    if (row == nullptr)
        return outer.depth != 0 ? store::stand_in_row(site, recurs) : store::other_row();
    node = tree.add(outer, site, store::Kind::scope, *row);
    return *row;
}

// Returns the open scope with that generation, after discarding those inside it. Returns null if no
// such scope is open.
store::Node *unwind_to(store::Thread *thread, uint64_t generation) {
    for (store::Node *node = thread != nullptr ? &thread->tree.innermost() : nullptr;
         node != nullptr && node->depth != 0; node = node->parent.load_relaxed()) {
        if (node->call.generation.load_relaxed() == generation) {
            discard_scopes_inside(*thread, *node);
            return node;
        }
    }
    return nullptr;
}

[[gnu::cold]] void end_unlisted(latmet_scope_ &scope) {
    const uint64_t *words = scope.private_;
    const auto found = static_cast<uint32_t>(words[scope_token] >> 1);
    // The variable stays on the stack, and must not be able to end the scope a second time.
    scope.private_[scope_token] = 0;
    store::Node *outer = unwind_to(store::this_thread(), words[scope_outer_generation]);
    if (outer != nullptr)
        outer->with_extras().unlisted = found;
    if (words[scope_row] == 0)
        return;
    const uint64_t index = words[scope_row] ^ seal_of(words[scope_start_ns]);
    if (index > store::rows.size())
        return;
    store::Row &row = index != 0 ? store::rows[static_cast<uint32_t>(index)] : store::other_row();
    const uint64_t now_ns = os::now();
    const uint64_t ns = duration_between(words[scope_start_ns], now_ns);
    if (outer != nullptr && found == 0) {
        outer->add_nested(ns, now_ns);
        outer->add_other_step(ns);
    }
    FinishedCall call{{ns, now_ns, words[scope_limit_ns]}};
    if (row.enabled.load_relaxed())
        book_any_call(row, nullptr, call);
}

// Leaves the innermost scope, and counts its call as nested time and as a step of the outer one.
void hand_to_outer(store::Tree &tree, store::Node &node, const Timing &timing) {
    const uint64_t ns = timing.ns;
    store::Node &outer = *node.parent.load_relaxed();
    outer.add_nested(ns, timing.end_ns);
    if (node.is_borrowed())
        outer.add_other_step(ns);
    else
        node.add_step(outer, ns);
    tree.leave();
}

[[gnu::noinline]] void book_scope(store::Thread &thread, store::Node &node, const Timing &timing) {
    store::Row &row = *node.call.row.load_relaxed();
    const store::Label label = node.call.label.read();
    FinishedCall call{.timing = timing,
                      .extent = Extent::thread,
                      .baseline = node.baseline.load(node.call.generation.load_as_writer())};
    call.facts.label = label.text();
    call.facts.failed = node.failed;
    call.facts.id = node.id;
    stats::Step steps[stats::max_listed_steps];
    store::TraceId trace;
    if (row.is_slow(timing.ns, timing.limit_in_code_ns)) {
        call.idle_ns = store::idle_ns_inside(thread, timing.start_ns());
        call.facts.steps = list_steps(node, steps);
        trace = node.call.trace.read(node.call.generation.load_as_writer());
        call.facts.trace_id = trace.text();
    }
    if (row.is_exempt())
        store::exempt_enclosing_calls(thread, row, node.call.start_ns.load_relaxed(), timing.ns);
    hand_to_outer(thread.tree, node, timing);
    if (row.enabled.load_relaxed())
        book_any_call(row, &node, call);
    store::begin_timing();
}

} // namespace

void begin_any_scope(latmet_scope_ &scope, store::Site *site, uint64_t limit_ns, uintptr_t stack) {
    store::begin_timing();
    store::Thread *thread = store::this_thread();
    scope.private_[scope_token] = 0;
    if (thread != nullptr)
        notice_jumps(*thread, {reinterpret_cast<uintptr_t>(&scope), stack});
    if (site == nullptr)
        os::health.misuse.add_fetch(1);
    if (thread == nullptr) {
        const store::Row *row = site != nullptr ? &store::row_of(*site) : nullptr;
        if (row != nullptr && row->enabled.load_relaxed())
            begin_measured_unlisted(scope, nullptr, *row, limit_ns);
        return;
    }
    store::Node &outer = thread->tree.innermost();
    store::Node *node = nullptr;
    store::Row *row = site != nullptr ? &resolve(thread->tree, *site, node) : nullptr;
    if (row == nullptr || !row->enabled.load_relaxed())
        return begin_unlisted(scope, outer);
    if (node == nullptr && outer.depth < store::max_scope_depth &&
        (node = thread->tree.borrow(outer, *site, *row)) == nullptr)
        store::note_bound(stats::Bound::memory);
    if (node == nullptr)
        return begin_measured_unlisted(scope, &outer, *row, limit_ns);
    store::note_limit(*row, limit_ns);
    enter_scope(scope, *thread, *node, limit_ns, stack);
    open_scope(scope, *thread, *node);
}

void open_scope(latmet_scope_ &scope, store::Thread &thread, store::Node &node) {
    thread.prepare_for_sampling();
    uint64_t &generation = scope.private_[scope_token];
    // `cause` is tested, and not `start_work`, since a seccomp filter may forbid getrusage without
    // it.
    if (!node.call.row.load_as_writer()->cause.load_relaxed())
        return node.call.open(generation, os::now());
    generation |= store::CallSlot::has_baseline;
    const uint64_t now_ns = start_with_baseline(thread);
    node.baseline.store(thread.usage);
    node.call.open(generation, now_ns);
}

void end_other_scope(latmet_scope_ &scope, uintptr_t stack) {
    const uint64_t *words = scope.private_;
    if (words[scope_token] % 2 != 0) {
        const store::Thread *thread = store::current_thread();
        store::Node *outer = thread != nullptr ? &thread->tree.innermost() : nullptr;
        if (words[scope_row] != 0 || outer == nullptr ||
            outer->call.generation.load_relaxed() != words[scope_outer_generation]) {
            end_unlisted(scope);
            return log::flush();
        }
        outer->unlisted = static_cast<uint32_t>(words[scope_token] >> 1);
        return;
    }
    const uint64_t now_ns = os::now();
    store::Thread *thread = store::this_thread();
    if (unwind_to(thread, words[scope_token]) != nullptr)
        end_innermost_scope(*thread, now_ns, stack);
    else
        note_stray_end();
    log::flush();
}

void end_innermost_scope(store::Thread &thread, uint64_t now_ns, uintptr_t stack) {
    if (!thread.watches.is_empty())
        close_watches_left(thread, {0, stack});
    store::Node &node = thread.tree.innermost();
    if (node.depth == 0)
        return note_stray_end();
    node.call.ended_ns.store_relaxed(now_ns);
    const uint64_t ns = duration_between(node.call.start_ns.load_relaxed(), now_ns);
    const Timing timing{ns, now_ns, node.call.limit_in_code_ns(), lesser(node.nested_ns(), ns)};
    const store::Row &row = *node.call.row.load_relaxed();
    // Most labelled calls are ordinary in every other way.
    if (!is_ordinary(node, timing) || node.failed ||
        (node.call.label.is_set() && ns >= row.slowest_from_ns.load_relaxed()))
        return book_scope(thread, node, timing);
    hand_to_outer(thread.tree, node, timing);
    node.cell->enqueue(ns, timing.nested_ns);
}

store::Node *scope_in_hand(uintptr_t stack) {
    store::Thread *thread = store::thread_with_open_calls();
    if (thread == nullptr)
        return nullptr;
    if (stack > thread->tree.innermost().position.stack) [[unlikely]]
        notice_jumps(*thread, {0, stack});
    store::Node &node = thread->tree.innermost();
    return node.depth != 0 && node.unlisted == 0 ? &node.with_extras() : nullptr;
}

void label_scope(store::Node &scope, const store::Label &label) {
    if (!scope.call.label.write(label, os::run_memory))
        log::flush();
}

void trace_scope(store::Node &scope, const store::TraceId &id) {
    store::own_state->has_traced = true;
    if (!scope.call.trace.write(scope.call.generation.load_as_writer(), id, os::run_memory))
        log::flush();
}

} // namespace latmet::timers
