// The stages of spans: which row each name has, and what an open span keeps about its own stages.
#pragma once

#include "store/node.hpp"

namespace latmet::store {

// A span's steps tell this many names of stages apart. Further names share the step `(other)`.
constexpr uint32_t max_stage_names = 31;

// A name that the spans of one row use for a stage.
struct StageName {
    Site *site = nullptr;
    Row *row = nullptr;                // SPAN/name
    uint32_t number = max_stage_names; // from 0, among the names of the span's row
    const StageName *next = nullptr;   // the name with the number before
};

// For a name that is not in the list of the span's row. It joins the list if there is room.
[[gnu::cold]] StageName add_stage_name(Row &span_row, Site &site);

// What a span keeps once it has begun a stage. SpanSlot says who may change it. Other threads may
// read the atomics.
struct Stages {
    // The current stage, whose row is in the span's slot.
    os::Atomic<const Site *> site;
    os::Atomic<uint64_t> start_ns;
    uint32_t number = 0;

    uint32_t ended_numbers = 0; // a bit for each entry of `sums` that belongs to this span
    uint64_t id = 0;            // the span's, once a slow stage has named it as its parent
    // The time in ended stages that are exempt, and in those that are idle: see stuck_age.hpp.
    os::Atomic<uint64_t> exempt_ns;
    os::Atomic<uint64_t> idle_ns;
    uint64_t total_ns = 0;
    CallSums sums[max_stage_names + 1];

    bool has_ended(uint32_t stage) const { return (ended_numbers >> stage & 1) != 0; }

    void restart() {
        ended_numbers = 0;
        id = total_ns = 0;
        exempt_ns.store_relaxed(0);
        idle_ns.store_relaxed(0);
    }

    // Counts the current stage as a step of the span.
    [[gnu::always_inline]] void add_step(uint64_t ns) {
        const CallSums before = has_ended(number) ? sums[number] : CallSums();
        sums[number] = {before.count + 1, before.ns + ns};
        ended_numbers |= 1U << number;
        total_ns += ns;
    }
};

// A span's current stage, as another thread saw it. `row` is null if the span is in none.
struct StageView {
    Row *row = nullptr;
    Text name;
    uint64_t start_ns = 0;
    uint64_t exempt_ns = 0; // these two are as in Stages
    uint64_t idle_ns = 0;
};

StageView stage_of(const CallView &call);

} // namespace latmet::store
