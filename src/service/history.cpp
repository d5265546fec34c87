#include "service/history.hpp"

#include "os/memory.hpp"
#include "os/time.hpp"
#include "service/clock.hpp"
#include "service/compactor.hpp"
#include "service/compactor_lock.hpp"
#include "service/dead_runs.hpp"
#include "service/incidents.hpp"
#include "stats/lists.hpp"
#include "stats/sort.hpp"

namespace latmet::service {
namespace {

constexpr uint64_t minute = 60;
constexpr uint64_t hour = 60 * minute;
constexpr uint64_t finest_seconds = 5 * minute; // for this long, every point is kept
constexpr size_t calls_in_a_point = 16;
constexpr size_t most_services_removed = 4;

bool has_expired(const ServiceDirectory &service, const Entry &checkpoint, Allocator allocator) {
    os::FileStatus status;
    os::status_of(service.descriptor(), checkpoint.name.data, status);
    if (saturating_subtract(os::wall_ns(), status.modified_ns) / second <= history_seconds)
        return false;
    // A step of the clock may have made the file look old.
    Heading heading;
    if (service.read_heading(checkpoint, heading, allocator) != 0)
        return true;
    const ClockReading wall = read_wall_clock();
    move_to_clock(heading, wall.clock);
    return saturating_subtract(wall.now_ns, heading.time_ns) / second > history_seconds;
}

struct Kept {
    const Entry *point;
    uint64_t bytes;
};

// The age by which a point is thinned. The minutes that led up to a bad incident stay young.
uint64_t apparent_age(uint64_t point, uint64_t now, const KeptIncidents &incidents) {
    for (const uint64_t incident : incidents.worst_seconds) {
        if (point + finest_seconds >= incident && point <= incident + seconds_between_points)
            return lesser(now - point, finest_seconds);
    }
    return now - point;
}

// Gives the oldest epoch that stays, and adds the size of the earlier checkpoints that do to
// `bytes`.
uint64_t oldest_epoch_to_keep(const ServiceDirectory &service, const Listing &listing,
                              uint64_t most_bytes, uint64_t &bytes, Allocator allocator) {
    uint64_t oldest =
        most_bytes != 0 ? saturating_subtract(listing.epoch, earlier_epochs_kept) : listing.epoch;
    const Slice<Entry> checkpoints = listing.of(Entry::checkpoint);
    for (size_t i = checkpoints.size; i-- > 0 && checkpoints[i].epoch >= oldest;) {
        if (checkpoints[i].epoch == listing.epoch)
            continue;
        const uint64_t size = space_taken(service, checkpoints[i].name.data);
        if (bytes + size > bytes_for_earlier_epochs(most_bytes) ||
            has_expired(service, checkpoints[i], allocator))
            oldest = checkpoints[i].epoch + 1;
        else
            bytes += size;
    }
    return oldest;
}

// The index of the point whose removal leaves the smallest gap for its age. The oldest point goes
// only when two are left, and the newest goes last.
size_t least_needed(Slice<Kept> points, uint64_t now, const KeptIncidents &incidents) {
    size_t least = 0;
    double least_gap = 0;
    for (size_t i = 1; i + 1 < points.size; i++) {
        const uint64_t before = points[i - 1].point->second;
        const double gap =
            static_cast<double>(saturating_subtract(points[i + 1].point->second, before)) /
            static_cast<double>(apparent_age(before, now, incidents) + 1);
        if (least == 0 || gap < least_gap) {
            least = i;
            least_gap = gap;
        }
    }
    return least;
}

// Removes the file if the setting has been lowered too far for it. Gives the space that it takes.
uint64_t thin_worst_calls(const ServiceDirectory &service, uint64_t history_bytes) {
    const uint64_t bytes = space_taken(service, worst_calls_file);
    const bool is_removed =
        bytes > history_bytes / 4 && os::remove_file(service.descriptor(), worst_calls_file) == 0;
    return is_removed ? 0 : bytes;
}

struct EndedService {
    Text name;
    uint64_t changed_ns = 0;
};

bool has_held_lock(int directory, Slice<Text> names, Text service_name) {
    for (const Text name : names) {
        if (name.starts_with(service_name) && name.after(service_name.size).starts_with(".") &&
            name.ends_with(lock_ending) &&
            is_lock_held(directory, name.first(name.size - lock_ending.size)))
            return true;
    }
    return false;
}

// The files of one kind are all of about one size.
uint64_t estimate_bytes(const ServiceDirectory &service, const Listing &listing) {
    uint64_t bytes = space_taken(service, worst_calls_file);
    const Entry::Kind kinds[] = {Entry::history_point, Entry::checkpoint, Entry::shard,
                                 Entry::stall, Entry::crash};
    for (const Entry::Kind kind : kinds) {
        if (const Slice<Entry> entries = listing.of(kind); !entries.empty())
            bytes += entries.size * space_taken(service, entries[entries.size - 1].name.data);
    }
    return bytes;
}

// It removes only what was listed, so that a run which joins meanwhile keeps its shard.
void remove_service(const ServiceDirectory &service, const Listing &listing) {
    {
        const CompactorLock lock(service);
        if (lock.error() != 0)
            return;
        for (const Entry &shard : listing.of(Entry::shard)) {
            os::FileName stem;
            service.put_stem(stem, shard);
            remove_run_files(service.outer(), stem.text());
        }
        for (size_t i = listing.entries.size; i-- > 0;)
            service.remove(listing.entries[i]);
        const char *const others[] = {rules_file, damaged_file, new_gap_file, worst_calls_file,
                                      compactor_lock_file};
        for (const char *name : others)
            os::remove_file(service.descriptor(), name);
    }
    prune_dead_runs(service, {}, 0);
    os::FileName name;
    service.put_directory_name(name);
    os::remove_directory(service.outer(), name.terminated());
}

} // namespace

uint64_t spacing_at(uint64_t age) {
    if (age <= finest_seconds + seconds_between_points)
        return seconds_between_points;
    return age <= hour + minute ? minute : 10 * minute;
}

HistoryTime read_history_time(const ServiceDirectory &service, const Listing &listing,
                              Allocator allocator) {
    const ClockReading wall = read_wall_clock();
    const Slice<Entry> points = listing.of(Entry::history_point);
    uint64_t latest = 0;
    for (const Entry &point : points)
        latest = greater(latest, point.second);
    // Usually no point is due, and then no file needs to be read.
    const Entry *newest = listing.newest(Entry::history_point, listing.epoch);
    const bool is_up_to_date =
        newest != nullptr &&
        newest->second / seconds_between_points == wall.now_ns / second / seconds_between_points;
    uint64_t lead_ns =
        is_up_to_date
            ? 0
            : static_cast<uint64_t>(lead_of_names(service, points, wall.clock, allocator));
    // The clock went back by a step that no file records, as it may across a reboot.
    if ((wall.now_ns + lead_ns) / second + seconds_between_points < latest)
        lead_ns = (latest + seconds_between_points) * second - wall.now_ns;
    return {greater((wall.now_ns + lead_ns) / second, latest), wall.clock, lead_ns};
}

void trim_for_history(Figures &figures, const HistoryTime &now) {
    move_to_clock(figures, now.clock);
    figures.heading.name_lead_ns = now.lead_ns;
    stats::Snapshot &snapshot = figures.snapshot;
    // Without labels, the durations still tell which of a later total's slowest calls are new.
    for (stats::Timer &timer : stats::writable(snapshot.timers)) {
        timer.exemplar = {};
        for (stats::LabelledCall &call : stats::writable(timer.slowest))
            call.label = {};
    }
    snapshot.open.size = lesser(snapshot.open.size, calls_in_a_point);
    const size_t kept = lesser(snapshot.slow_calls.size, calls_in_a_point);
    snapshot.slow_calls = {snapshot.slow_calls.end() - kept, kept};
    snapshot.settings = {};
    figures.heading.kin = {};
}

void thin_history(const ServiceDirectory &service, const Listing &listing, const HistoryTime &now,
                  uint64_t most_bytes, Allocator allocator) {
    uint64_t bytes = 0;
    const uint64_t oldest_epoch =
        oldest_epoch_to_keep(service, listing, most_bytes, bytes, allocator);
    const KeptIncidents incidents =
        thin_incidents(service, listing, now, bytes_for_incidents(most_bytes), allocator);
    bytes += incidents.bytes + thin_worst_calls(service, most_bytes);
    for (const Entry &entry : listing.entries) {
        const bool is_expired = (entry.kind <= Entry::history_point || entry.is_receipt()) &&
                                entry.epoch < oldest_epoch;
        // A checkpoint says whether a shard of its epoch counts. A start file makes the runs of the
        // epoch before it join again.
        const auto has_shard = [&](uint64_t epoch) {
            return listing.newest(Entry::shard, epoch) != nullptr;
        };
        if (is_expired && (entry.kind == Entry::history_point ||
                           (!has_shard(entry.epoch) && !has_shard(entry.epoch - 1))))
            service.remove(entry);
    }
    const Slice<Entry> points = listing.of(Entry::history_point);
    Slice<Kept> kept{allocator.reserve<Kept>(points.size + 1), 0};
    if (kept.data == nullptr)
        return;
    for (const Entry &point : points) {
        const Entry *before = kept.empty() ? nullptr : kept[kept.size - 1].point;
        const uint64_t age = now.second - point.second;
        const uint64_t spacing = spacing_at(apparent_age(point.second, now.second, incidents));
        const bool is_out_of_range = point.epoch < oldest_epoch || age > history_seconds + spacing;
        const bool is_too_close = before != nullptr && before->epoch == point.epoch &&
                                  before->second / spacing == point.second / spacing;
        if (is_out_of_range || is_too_close) {
            service.remove(point);
            continue;
        }
        kept[kept.size++] = {&point, space_taken(service, point.name.data)};
        bytes += kept[kept.size - 1].bytes;
    }
    while (!kept.empty() && (bytes > most_bytes || most_bytes == 0)) {
        const size_t place = least_needed(kept, now.second, incidents);
        service.remove(*kept[place].point);
        bytes -= kept[place].bytes;
        memmove(&kept[place], &kept[place] + 1, (--kept.size - place) * sizeof(Kept));
    }
}

void give_up_history(const ServiceDirectory &service, Allocator allocator) {
    Listing listing;
    if (service.list(listing, allocator) != 0)
        return;
    const Slice<Entry> points = listing.of(Entry::history_point);
    for (size_t i = 0; i < (points.size + 1) / 2; i++)
        service.remove(points[i]);
    if (!points.empty())
        return;
    for (const Entry &incident : listing.incidents())
        service.remove(incident);
    os::remove_file(service.descriptor(), worst_calls_file);
}

void remove_old_services(int directory, uint32_t uid, Allocator allocator) {
    Slice<Text> names;
    if (os::list_directory(directory, allocator, names) != 0)
        return;
    Slice<EndedService> services{allocator.make<EndedService>(names.size + 1), 0};
    for (size_t i = 0; services.data != nullptr && i < names.size; i++) {
        Text name;
        uint32_t owner = 0;
        os::FileStatus status;
        if (parse_service_name(names[i], name, owner) && owner == uid &&
            os::status_of(directory, names[i].data, status) == 0)
            services[services.size++] = {name, status.modified_ns};
    }
    stats::sort(services, [](const EndedService &a, const EndedService &b) {
        return a.changed_ns > b.changed_ns;
    });
    size_t ended = 0;
    size_t removed = 0;
    uint64_t bytes = 0;
    for (size_t i = 0; i < services.size && removed < most_services_removed; i++) {
        if (has_held_lock(directory, names, services[i].name))
            continue;
        os::Scratch memory;
        const ServiceDirectory service(directory, services[i].name, uid);
        Listing listing;
        if (service.error() != 0 || service.list(listing, memory.allocator()) != 0 ||
            service.has_live_run(listing))
            continue;
        bytes += estimate_bytes(service, listing);
        if (++ended > ended_services_kept || (ended > 1 && bytes > bytes_of_ended_services)) {
            remove_service(service, listing);
            removed++;
        }
    }
}

} // namespace latmet::service
