#include "tool/input/incident_files.hpp"

#include "service/clock.hpp"
#include "stats/arithmetic.hpp"
#include "tool/base/error.hpp"
#include "tool/base/text.hpp"
#include "tool/input/search.hpp"
#include "tool/input/totals.hpp"

#include <algorithm>
#include <set>

namespace latmet::tool {
namespace {

using service::Entry;

int64_t in_ms(uint64_t ns) {
    return static_cast<int64_t>(ns / millisecond);
}

} // namespace

IncidentFiles::IncidentFiles(const Service &service)
    : service_(service), directory_(open_run_directory(service.address.directory)),
      files_(directory_.descriptor(), text_of(service.address.encoded_name), service.address.uid) {
    if (!service.keeps_totals)
        return;
    if (files_.error() == 0 && files_.list(listing_, memory_.allocator()) == 0) {
        for (const Entry &entry : listing_.incidents())
            take(entry);
    }
    take_dead_runs();
    std::ranges::stable_sort(sightings_, {}, &Sighting::last_ms);
}

void IncidentFiles::take(const Entry &entry) {
    service::Heading heading;
    if (const int error = files_.read_heading(entry, heading, memory_.allocator()))
        return note_fault(view_of(entry.name), error);
    service::move_to_clock(heading, service_.clock);
    sightings_.push_back({std::string(view_of(entry.name)), std::string(view_of(entry.run)),
                          entry.pid, in_ms(heading.began_ns), in_ms(heading.time_ns),
                          entry.kind == Entry::crash, heading.deadlocks != 0});
}

void IncidentFiles::take_dead_runs() {
    for (const Run &run : service_.runs) {
        const auto is_its_crash = [&](const Sighting &sighting) {
            return sighting.is_crash && sighting.run == run.snapshot.source.run;
        };
        if (exists(run) || std::ranges::any_of(sightings_, is_its_crash))
            continue;
        Sighting crash{{}, run.snapshot.source.run, run.snapshot.source.pid};
        if (const std::optional<Snapshot> snapshot = read(crash)) {
            crash.first_ms = crash.last_ms = snapshot->time_ms;
            crash.is_crash = true;
            crash.has_deadlock = !snapshot->deadlocks.empty();
            sightings_.push_back(std::move(crash));
        }
    }
}

void IncidentFiles::note_fault(std::string_view file, int error) const {
    if (error != -ENOENT)
        faults_.push_back(worded_gap(service_.total, file, error));
}

std::optional<Snapshot> IncidentFiles::read(const Sighting &sighting) const {
    if (sighting.file.empty()) {
        const auto run = std::ranges::find(
            service_.runs, sighting.run, [](const Run &each) { return each.snapshot.source.run; });
        // A snapshot that was not read has no uptime.
        if (run == service_.runs.end() || run->snapshot.uptime_ns == 0)
            return {};
        Snapshot calls;
        calls.time_ms = run->snapshot.time_ms;
        calls.run_began_ms = run->snapshot.run_began_ms;
        calls.source = run->snapshot.source;
        calls.open = run->snapshot.open;
        calls.deadlocks = run->snapshot.deadlocks;
        return calls;
    }
    Arena memory;
    service::Figures figures;
    if (const int error = read_figures(files_, sighting.file.c_str(), figures, memory)) {
        note_fault(sighting.file, error);
        return {};
    }
    service::move_to_clock(figures, service_.clock);
    Snapshot calls = snapshot_of(figures);
    calls.source.run = sighting.run;
    calls.source.pid = sighting.pid;
    return calls;
}

std::vector<RunStart> IncidentFiles::starts() const {
    std::vector<RunStart> starts;
    Arena memory;
    for (const Entry &entry : listing_.entries) {
        service::Heading heading;
        if ((entry.kind != Entry::shard && entry.kind != Entry::checkpoint) ||
            files_.read_heading(entry, heading, memory.allocator()) != 0)
            continue;
        service::move_to_clock(heading, service_.clock);
        // A run's later shards begin when it joined again.
        if (entry.join_number <= 1)
            starts.push_back({in_ms(heading.began_ns), entry.pid});
    }
    return starts;
}

std::vector<SlowCall> read_worst_calls(const Service &service) {
    const os::File directory(open_run_directory(service.address.directory));
    const service::ServiceDirectory files(
        directory.descriptor(), text_of(service.address.encoded_name), service.address.uid);
    if (!service.keeps_totals || files.error() != 0)
        return {};
    Arena memory;
    service::Figures figures;
    const int error = read_figures(files, service::worst_calls_file, figures, memory);
    if (error != 0 && error != -ENOENT)
        warn(worded_gap(service.total, service::worst_calls_file, error));
    return error == 0 ? snapshot_of(figures).slow_calls : std::vector<SlowCall>();
}

void add_slow_calls(Snapshot &window, const std::vector<SlowCall> &calls) {
    using Listed = stats::ListedCalls<Owned>;
    // A worker may publish a call a moment after a point was made. The call is then counted in the
    // next window, so this one must not list it for a row that has no slow call.
    std::set<std::string_view> slow_rows;
    for (const Timer &timer : window.timers) {
        if (timer.totals.slow_count != 0)
            slow_rows.insert(timer.path);
    }
    std::vector<SlowCall> &listed = window.slow_calls;
    std::set<std::tuple<int64_t, uint64_t, uint64_t, uint64_t>> known;
    for (const SlowCall &call : listed)
        known.emplace(call.began_ms, call.ns, call.thread, call.id);
    // The times are rounded, so a call that ended with a point could be on either side of it.
    constexpr int64_t rounding_ms = 2;
    const int64_t begin_ms = window.time_ms - in_ms(window.window_ns) + rounding_ms;
    for (const SlowCall &call : calls) {
        const int64_t ended_ms = stats::ended_ms(call);
        if (ended_ms > begin_ms && ended_ms < window.time_ms - rounding_ms &&
            slow_rows.contains(call.path) &&
            !known.contains({call.began_ms, call.ns, call.thread, call.id}))
            listed.push_back(call);
    }
    listed.resize(Listed::cut(stats::writable(listed)));
}

} // namespace latmet::tool
