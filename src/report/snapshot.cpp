#include "report/snapshot.hpp"

#include "os/clock.hpp"
#include "os/health.hpp"
#include "report/explain.hpp"
#include "report/histograms.hpp"
#include "report/run.hpp"
#include "stats/sort.hpp"
#include "store/bounds.hpp"
#include "store/counter.hpp"
#include "store/inheritance.hpp"
#include "store/open_calls.hpp"
#include "store/pauses.hpp"
#include "store/rows.hpp"
#include "store/slow_calls.hpp"
#include "store/stuck_age.hpp"

namespace latmet::report {
namespace {

struct FoundCall {
    store::CallView view;
    Text label;
    FoundCall *next = nullptr;
    bool is_stuck = false;
    // This stands for the current stage of the span in `view`, which began at `view.start_ns`. A
    // stage counts as open in its own row, but only its span is listed.
    bool is_stage = false;

    bool is_still_open() const {
        if (!is_stage)
            return view.is_still_open();
        const store::StageView stage = store::stage_of(view);
        return stage.row == view.row && stage.start_ns == view.start_ns;
    }
};

// One row on its way into a snapshot.
struct Reading {
    store::Row *row = nullptr;
    FoundCall *open_calls = nullptr;
    stats::Timer timer;
};

// Adds each open call to its row's Reading. `reading_of(row)` returns that, or null to skip the
// row.
template <class ReadingOf>
bool find_open_calls(Allocator allocator, ReadingOf reading_of) {
    bool complete = true;
    const auto add = [&](const store::CallView &seen, bool is_stage) {
        Reading *reading = complete ? reading_of(*seen.row) : nullptr;
        if (reading == nullptr)
            return;
        const store::Label label = is_stage ? store::Label() : seen.slot->label.read();
        Text text = label.text();
        auto *call = allocator.make<FoundCall>();
        complete = call != nullptr && allocator.keep(text);
        if (complete) {
            *call = {seen, text, reading->open_calls, false, is_stage};
            reading->open_calls = call;
        }
    };
    store::for_each_open_call([&](store::CallView seen, bool /*is_nested*/) {
        add(seen, false);
        const store::StageView stage = store::stage_of(seen);
        if (stage.row != nullptr && stage.row->enabled.load_relaxed()) {
            seen.row = stage.row;
            seen.start_ns = stage.start_ns;
            add(seen, true);
        }
    });
    return complete;
}

// An open call that has ended since it was found is in the totals by now. So each is checked again
// first, or it would be counted as both open and finished.
void read_totals(Reading &reading, uint64_t now_ns) {
    stats::Timer &timer = reading.timer;
    timer.path = reading.row->path;
    for (FoundCall **link = &reading.open_calls; *link != nullptr;) {
        const store::CallView &seen = (*link)->view;
        (*link)->is_stuck = store::is_stuck(seen, now_ns);
        if (!(*link)->is_still_open()) {
            *link = (*link)->next;
            continue;
        }
        timer.open_count++;
        timer.open_ns += seen.age_ns(now_ns);
        timer.oldest_open_ns = greater(timer.oldest_open_ns, seen.age_ns(now_ns));
        link = &(*link)->next;
    }
    timer.totals = reading.row->read_totals(timer.failed);
}

bool read_slowest(Reading &reading, Allocator allocator) {
    const os::LockGuard guard(reading.row->lock);
    const Slice<const store::Slowest::Entry> entries = reading.row->state.slowest.entries();
    auto *calls = allocator.make<stats::LabelledCall>(entries.size);
    for (size_t i = 0; calls != nullptr && i < entries.size; i++) {
        calls[i] = {entries[i].label.text(), entries[i].ns};
        if (!allocator.keep(calls[i].label))
            return false;
    }
    reading.timer.slowest = {calls, entries.size};
    return calls != nullptr;
}

bool read_exemplar(Reading &reading, Allocator allocator) {
    const os::LockGuard guard(reading.row->lock);
    if (reading.row->state.exemplar == nullptr)
        return true;
    reading.timer.exemplar = reading.row->state.exemplar->view();
    return allocator.keep(reading.timer.exemplar.trace_id);
}

// Call this after read_totals.
bool read_details(Reading &reading, const HistogramReader &histograms) {
    return histograms.catch_up(*reading.row, reading.timer) &&
           (reading.timer.totals.count == 0 || read_slowest(reading, histograms.allocator)) &&
           (reading.timer.totals.slow_count == 0 || read_exemplar(reading, histograms.allocator));
}

struct Listed {
    const FoundCall *call;
    bool is_awaited;
};

// Of two that began together, the shorter path is the outer scope.
bool is_older(const Listed &a, const Listed &b) {
    const store::CallView &one = a.call->view;
    const store::CallView &other = b.call->view;
    return one.start_ns != other.start_ns ? one.start_ns < other.start_ns
                                          : one.row->path.size < other.row->path.size;
}

// If there are too many open calls to list, this keeps those of lock holders and of loops' threads,
// then the stuck calls, and then the oldest.
void keep_what_fits(Slice<Listed> &listed) {
    if (listed.size <= stats::max_listed_open_calls)
        return;
    {
        const store::ObservationsGuard observations;
        for (Listed &each : listed) {
            const store::CallView &call = each.call->view;
            const store::Observation *observed = observations.find(call.thread);
            each.is_awaited = !call.is_span() && observed != nullptr &&
                              (observed->is_awaited || observed->loop != nullptr);
        }
    }
    stats::sort(listed, [](const Listed &a, const Listed &b) {
        if (a.is_awaited != b.is_awaited)
            return a.is_awaited;
        return a.call->is_stuck != b.call->is_stuck ? a.call->is_stuck : is_older(a, b);
    });
    listed.size = stats::max_listed_open_calls;
}

bool list_open_calls(Slice<Reading> readings, uint64_t now_ns, stats::Snapshot &snapshot,
                     Allocator allocator) {
    size_t count = 0;
    for (const Reading &reading : readings)
        count += static_cast<size_t>(reading.timer.open_count);
    Slice<Listed> listed{allocator.reserve<Listed>(count), 0};
    auto *calls = allocator.make<stats::OpenCall>(lesser(count, stats::max_listed_open_calls));
    if (listed.data == nullptr || calls == nullptr)
        return false;
    for (const Reading &reading : readings) {
        for (const FoundCall *call = reading.open_calls; call != nullptr; call = call->next) {
            if (!call->is_stage)
                listed[listed.size++] = {call, false};
        }
    }
    keep_what_fits(listed);
    stats::sort(listed, is_older);
    for (size_t i = 0; i < listed.size; i++) {
        const FoundCall &found = *listed[i].call;
        calls[i] = describe_open_call(found.view, found.label, now_ns, allocator);
        calls[i].stuck = found.is_stuck;
    }
    snapshot.open = {calls, listed.size};
    return store::read_deadlocks(snapshot.deadlocks, allocator);
}

bool read_timers(stats::Snapshot &snapshot, Allocator allocator) {
    const uint32_t count = store::rows.size();
    const Slice<Reading> readings{allocator.make<Reading>(count + size_t{1}), count + size_t{1}};
    Slice<stats::Timer> timers{allocator.reserve<stats::Timer>(readings.size), 0};
    auto *room = allocator.reserve<store::HistogramRoom>(1);
    if (readings.data == nullptr || timers.data == nullptr || room == nullptr)
        return false;
    const HistogramReader histograms{*room, allocator};
    for (uint32_t i = 0; i <= count; i++) {
        readings[i].row = i < count ? &store::rows[i + 1] : &store::other_row();
        if (!histograms.read(*readings[i].row, readings[i].timer))
            return false;
    }

    const auto reading_of = [&](const store::Row &row) {
        return row.index > count ? nullptr : &readings[row.index != 0 ? row.index - 1 : count];
    };
    if (!find_open_calls(allocator, reading_of))
        return false;
    const uint64_t now_ns = os::now();
    snapshot.uptime_ns = uptime_ns(now_ns);
    snapshot.time_ms = static_cast<int64_t>(os::wall_ns() / millisecond);
    // The totals are quick to read, so all of them are read first, as close to the snapshot's time
    // as can be.
    for (Reading &reading : readings)
        read_totals(reading, now_ns);
    for (Reading &reading : readings) {
        if (!read_details(reading, histograms))
            return false;
        if (reading.timer.totals.count != 0 || reading.timer.open_count != 0)
            timers[timers.size++] = reading.timer;
    }
    snapshot.timers = timers;
    return list_open_calls(readings, now_ns, snapshot, allocator);
}

bool read_settings(stats::Snapshot &snapshot, Allocator allocator) {
    const settings::InForce in_force;
    const settings::ProcessValues values = settings::process_values(in_force);
    snapshot.period_ns = values.publish ? values.period_ns : 0;
    size_t count = 0;
    in_force.for_each_rule([&](const settings::Rule &) { count++; });
    Slice<stats::Rule> rules{allocator.make<stats::Rule>(count), 0};
    if (rules.data == nullptr)
        return false;
    for (const settings::Layer layer : settings::all_layers) {
        for (const settings::Rule &rule : in_force.rules(layer)) {
            const size_t room = rule.pattern.size + name_of(rule.key).size + rule.value.size + 2;
            char *buffer = allocator.reserve<char>(room);
            if (buffer == nullptr)
                return false;
            format::Output out({buffer, room});
            rules[rules.size++] = {(out << rule).text(), name_of(layer)};
        }
    }
    snapshot.settings = rules;
    return true;
}

stats::Health read_health() {
    stats::Health health;
    health.misuse = os::health.misuse.load_relaxed();
    health.failures = os::health.failures.load_relaxed();
    health.lines_suppressed = os::health.lines_suppressed.load_relaxed();
    health.lines_dropped = os::health.lines_dropped.load_relaxed();
    health.memory_bytes = os::memory_in_use();
    store::read_bounds(health);
    return health;
}

} // namespace

bool take_snapshot(stats::Snapshot &snapshot, Allocator allocator) {
    store::drop_inheritance();
    store::check_for_pause();
    snapshot.clock = os::clock_name();
    const bool complete =
        read_timers(snapshot, allocator) && store::read_counters(snapshot.counters, allocator) &&
        store::read_slow_calls(snapshot.slow_calls, allocator) &&
        read_settings(snapshot, allocator) && read_source(snapshot.source, allocator);
    snapshot.health = read_health();
    return complete;
}

bool read_timer(store::Row &row, stats::Timer &timer, Allocator allocator) {
    Reading reading{&row, nullptr, {}};
    auto *room = allocator.reserve<store::HistogramRoom>(1);
    if (room == nullptr)
        return false;
    const HistogramReader histograms{*room, allocator};
    const auto reading_of = [&](const store::Row &each) {
        return &each == &row ? &reading : nullptr;
    };
    if (!histograms.read(row, reading.timer) || !find_open_calls(allocator, reading_of))
        return false;
    read_totals(reading, os::now());
    const bool complete = read_details(reading, histograms);
    timer = reading.timer;
    return complete;
}

} // namespace latmet::report
