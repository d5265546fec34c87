#include "service/incidents.hpp"

#include "service/clock.hpp"
#include "service/kept_text.hpp"
#include "stats/sort.hpp"

namespace latmet::service {
namespace {

// A run begins a stall file at most this often, and less often while one stall keeps changing.
constexpr uint64_t between_stalls_ns = second;
constexpr uint64_t between_changes_ns = 10 * second;

constexpr size_t most_incident_files = 128;
constexpr uint64_t long_stall_seconds = 60;

struct StuckCall {
    uint64_t began_ns; // as an uptime
    uint64_t thread;
    uint64_t holder; // a thread, or else a process
};

// The StuckCalls of the run's latest stall file.
constinit KeptText written_stuck_calls;

StuckCall identify(const stats::OpenCall &call, const stats::Snapshot &snapshot) {
    return {snapshot.uptime_ns - call.age_ns, call.thread,
            call.holder != 0 ? call.holder : call.holder_pid};
}

bool is_still_stuck(const StuckCall &earlier, const stats::Snapshot &snapshot) {
    for (const stats::OpenCall &open : snapshot.open) {
        const StuckCall call = identify(open, snapshot);
        if (call.began_ns == earlier.began_ns && call.thread == earlier.thread && open.stuck &&
            (earlier.holder == 0 || call.holder == earlier.holder))
            return true;
    }
    return false;
}

bool is_stalled(const stats::Snapshot &snapshot) {
    bool has_stuck_call = false;
    for (const stats::OpenCall &call : snapshot.open)
        has_stuck_call = has_stuck_call || call.stuck;
    return has_stuck_call || !snapshot.deadlocks.empty();
}

Text encode_incident(Figures &run, uint64_t seen_for_ns, Allocator allocator) {
    run.heading.began_ns = saturating_subtract(run.heading.time_ns, seen_for_ns);
    run.heading.deadlocks = run.snapshot.deadlocks.size;
    run.heading.kin = {};
    run.snapshot.timers = {};
    run.snapshot.counters = {};
    run.snapshot.slow_calls = {};
    run.snapshot.settings = {};
    return encode(run, allocator);
}

struct IncidentFile {
    enum Kind : uint8_t { stall, deadlock, crash };
    const Entry *entry;
    uint64_t bytes;
    uint64_t began_second;
    uint64_t last_second;
    Kind kind;

    bool is_severe() const { return kind != stall; }
};

IncidentFile::Kind kind_of(const Heading &heading) {
    if (heading.crashed_ns != 0)
        return IncidentFile::crash;
    return heading.deadlocks != 0 ? IncidentFile::deadlock : IncidentFile::stall;
}

// An incident is worth more if it is severe, long, recent, or the first of its kind after a quiet
// time. So a flood of stalls or a loop of crashes thins itself, and leaves what came before it.
double worth_of(Slice<IncidentFile> files, size_t place, uint64_t now) {
    const IncidentFile &file = files[place];
    while (place > 0 && files[place - 1].kind != file.kind)
        place--;
    const uint64_t quiet =
        place == 0 ? history_seconds : file.last_second - files[place - 1].last_second;
    const uint64_t length = saturating_subtract(file.last_second, file.began_second);
    return static_cast<double>((quiet + length + 1) * (file.is_severe() ? 1000 : 1)) /
           static_cast<double>(saturating_subtract(now, file.last_second) + 60);
}

// Removes the files that are too old, too large or damaged. Gives the others, in time order.
Slice<IncidentFile> survey_incidents(const ServiceDirectory &service, const Listing &listing,
                                     const HistoryTime &now, uint64_t most_bytes,
                                     Allocator allocator) {
    const Slice<Entry> entries = listing.incidents();
    Slice<IncidentFile> files{allocator.reserve<IncidentFile>(entries.size + 1), 0};
    for (size_t i = 0; files.data != nullptr && i < entries.size; i++) {
        Heading heading;
        const int error = service.read_heading(entries[i], heading, allocator);
        if (error != 0 && error != -EBADMSG)
            continue;
        move_to_clock(heading, now.clock);
        const IncidentFile file{&entries[i], space_taken(service, entries[i].name.data),
                                (heading.began_ns + now.lead_ns) / second,
                                (heading.time_ns + now.lead_ns) / second, kind_of(heading)};
        const bool is_too_old = saturating_subtract(now.second, file.last_second) > history_seconds;
        if (error != 0 || is_too_old || file.bytes > most_bytes)
            service.remove(entries[i]);
        else
            files[files.size++] = file;
    }
    stats::sort(files, [](const IncidentFile &a, const IncidentFile &b) {
        return a.last_second != b.last_second ? a.last_second < b.last_second : a.entry < b.entry;
    });
    return files;
}

void find_worst(Slice<IncidentFile> files, uint64_t now, KeptIncidents &kept) {
    double worths[sizeof kept.worst_seconds / sizeof kept.worst_seconds[0]] = {};
    for (size_t i = 0; i < files.size; i++) {
        const IncidentFile &file = files[i];
        double *least = worths;
        for (double &worth : worths)
            least = worth < *least ? &worth : least;
        const bool is_long = file.last_second >= file.began_second + long_stall_seconds;
        if ((file.is_severe() || is_long) && worth_of(files, i, now) > *least) {
            *least = worth_of(files, i, now);
            kept.worst_seconds[least - worths] = file.began_second;
        }
    }
}

} // namespace

Text stall_file_from(const stats::Snapshot &snapshot, uint64_t seen_for_ns, Allocator allocator) {
    Figures figures{{}, snapshot};
    date_heading(figures.heading, snapshot.time_ms);
    return encode_incident(figures, seen_for_ns, allocator);
}

Text crash_file_from(const ServiceDirectory &service, const Entry &shard, const Heading &settled,
                     Allocator allocator) {
    Text bytes;
    Figures figures;
    if (service.read(shard, bytes, allocator) != 0 ||
        decode(bytes, figures, allocator, allocator) != 0)
        return {};
    figures.heading = settled;
    return encode_incident(figures, 0, allocator);
}

StallWatch::Action StallWatch::consider(const stats::Snapshot &snapshot) {
    if (!is_stalled(snapshot)) {
        is_open_ = false;
        unwritten_since_ns_ = never;
        return Action::none;
    }
    const Text bytes = is_open_ ? written_stuck_calls.get() : Text();
    const Slice<const StuckCall> written{reinterpret_cast<const StuckCall *>(bytes.data),
                                         bytes.size / sizeof(StuckCall)};
    size_t remaining = 0;
    for (const StuckCall &call : written)
        remaining += is_still_stuck(call, snapshot) ? 1 : 0;
    if (is_open_ && remaining == written.size && snapshot.deadlocks.size == deadlocks_)
        return Action::replace;

    const bool has_new_deadlock = snapshot.deadlocks.size > (is_open_ ? deadlocks_ : 0);
    if (unwritten_since_ns_ == never || has_new_deadlock)
        unwritten_since_ns_ = snapshot.uptime_ns;
    const uint64_t pause_ns =
        remaining == 0 || has_new_deadlock ? between_stalls_ns : between_changes_ns;
    const bool is_due = files_ == 0 || snapshot.uptime_ns - file_begun_ns_ >= pause_ns;
    return is_due ? Action::begin : Action::none;
}

void StallWatch::remember(const stats::Snapshot &snapshot, Action done) {
    if (done == Action::begin) {
        files_++;
        file_begun_ns_ = snapshot.uptime_ns;
        seen_since_ns_ = unwritten_since_ns_;
    }
    unwritten_since_ns_ = never;
    deadlocks_ = snapshot.deadlocks.size;
    os::Scratch memory;
    Slice<StuckCall> calls{memory.allocator().reserve<StuckCall>(snapshot.open.size + 1), 0};
    for (const stats::OpenCall &call : snapshot.open) {
        if (call.stuck && calls.data != nullptr)
            calls[calls.size++] = identify(call, snapshot);
    }
    const Text bytes{reinterpret_cast<const char *>(calls.data), calls.size * sizeof(StuckCall)};
    is_open_ = calls.data != nullptr && written_stuck_calls.adopt(bytes, memory);
}

KeptIncidents thin_incidents(const ServiceDirectory &service, const Listing &listing,
                             const HistoryTime &now, uint64_t most_bytes, Allocator allocator) {
    Slice<IncidentFile> files = survey_incidents(service, listing, now, most_bytes, allocator);
    KeptIncidents kept;
    for (const IncidentFile &file : files)
        kept.bytes += file.bytes;
    while (files.size > most_incident_files || kept.bytes > most_bytes) {
        // The newest file stays.
        size_t least = 0;
        for (size_t i = 1; i + 1 < files.size; i++)
            least = worth_of(files, i, now.second) < worth_of(files, least, now.second) ? i : least;
        service.remove(*files[least].entry);
        kept.bytes -= files[least].bytes;
        memmove(&files[least], &files[least] + 1, (--files.size - least) * sizeof(IncidentFile));
    }
    find_worst(files, now.second, kept);
    return kept;
}

} // namespace latmet::service
