#include "tool/serve/scrape.hpp"

#include "format/prometheus.hpp"
#include "os/clock.hpp"
#include "tool/base/error.hpp"
#include "tool/input/search.hpp"
#include "tool/input/services.hpp"
#include "tool/serve/exposition.hpp"
#include "tool/serve/protobuf.hpp"

#include <pwd.h>
#include <set>

namespace latmet::tool {
namespace {

using service::Liveness;

// A crashed process is counted for this long, so that it raises an alert even if it is restarted at
// once.
constexpr uint64_t crash_counts_ns = 300 * second;

uint64_t age_of(int64_t time_ms) {
    return saturating_subtract(os::wall_ns(), static_cast<uint64_t>(time_ms) * millisecond);
}

std::string user_name(uint32_t uid) {
    passwd entry{};
    passwd *found = nullptr;
    char memory[4096];
    getpwuid_r(uid, &entry, memory, sizeof memory, &found);
    return found != nullptr ? entry.pw_name : std::to_string(uid);
}

LabelSet labels_of(const Source &run) {
    return {{"daemon", run.name}, {"pid", std::to_string(run.pid)}, {"run", run.run}};
}

// A service gets the labels "user" and "directory" only if they are needed to tell it from another
// with the same name.
LabelSet labels_of(const Service &service, const std::vector<ServiceAddress> &all) {
    const ServiceAddress &own = service.address;
    if (own.is_one_run)
        return labels_of(service.total.source);
    bool needs_user = false;
    bool needs_directory = false;
    for (const ServiceAddress &other : all) {
        if (other.encoded_name != own.encoded_name || other.is_one_run || other.key() == own.key())
            continue;
        std::vector<std::string> ignored;
        const std::optional<Service> twin = read_service(other, ignored, RunSnapshots::skipped);
        if (twin && !twin->has_moved)
            (other.uid != own.uid ? needs_user : needs_directory) = true;
    }
    LabelSet labels{{"daemon", service.name}};
    if (needs_user)
        labels.emplace_back("user", user_name(own.uid));
    if (needs_directory)
        labels.emplace_back("directory", own.directory);
    return labels;
}

// Whether this is only a snapshot that someone saved into the directory, and not a daemon.
bool is_saved(const Service &service) {
    return service.address.is_one_run && !Stem::parse(service.address.stems.front());
}

// Visits each service with its labels. It reads one at a time, so that memory depends on the
// largest service and not on their number.
void for_each_labelled(const std::vector<std::string> &targets,
                       const std::function<void(const LabelSet &, Service &)> &visit) {
    FoundServices found = find_services(targets);
    for (const ServiceAddress &address : found.addresses) {
        std::optional<Service> service =
            read_service(address, found.problems, RunSnapshots::skipped);
        if (service && !service->has_moved && !is_saved(*service))
            visit(labels_of(*service, found.addresses), *service);
    }
    for (const std::string &problem : found.problems)
        warn(problem);
}

Census census_of(const Service &service) {
    Census census;
    for (const Liveness state : {Liveness::live, Liveness::stopped, Liveness::mute, Liveness::dead})
        census[name_of(state)] = 0;
    for (const Run &run : service.runs) {
        if (exists(run) ||
            (run.liveness == Liveness::dead && age_of(run.snapshot.time_ms) < crash_counts_ns))
            census[name_of(run.liveness)]++;
    }
    uint64_t &dead = census[name_of(Liveness::dead)];
    if (service.state == Liveness::dead && dead == 0)
        dead = 1;
    return census;
}

uint64_t oldest_snapshot_age(const Service &service) {
    int64_t oldest_ms = service.last_word_ms;
    for (const Run &run : service.runs)
        oldest_ms = exists(run) ? std::min(oldest_ms, run.snapshot.time_ms) : oldest_ms;
    return age_of(oldest_ms);
}

// Visits the snapshot of each process that exists, again reading one at a time.
void for_each_process(const Service &service, const std::function<void(Snapshot &)> &visit) {
    const os::File directory(open_run_directory(service.address.directory));
    for (Run run : service.runs) {
        try {
            if (exists(run) && read_run(directory.descriptor(), run) && exists(run))
                visit(run.snapshot);
        } catch (const Error &error) {
            warn(error.what());
        }
    }
}

// The last snapshot of a daemon that has ended still has open calls and memory in use. Those are
// gone now.
void clear_gauges(Snapshot &snapshot) {
    for (Timer &timer : snapshot.timers)
        timer.open_count = timer.oldest_open_ns = 0;
    snapshot.open.clear();
    snapshot.deadlocks.clear();
    snapshot.health.memory_bytes = 0;
}

template <class Encoder>
void put_services(Encoder &encoder, const std::vector<std::string> &targets) {
    Exposition exposition(encoder, true);
    for_each_labelled(targets, [&](const LabelSet &labels, Service &service) {
        exposition.add_census(labels, census_of(service));
        if (service.state >= Liveness::dead)
            clear_gauges(service.total);
        // An incomplete total may be lower than the last one, and Prometheus takes any fall of a
        // counter for a restart.
        if (service.is_incomplete)
            warn(fmt::format("{} has no figures in a scrape while {}", service.name,
                             service.caveats.front()));
        // This is how the next epoch will begin.
        if (service.has_lost_file) {
            service.total = {};
            service.total.health.failures = 1;
        }
        if (service.has_lost_file || !service.is_incomplete)
            exposition.add_figures(labels, std::move(service.total), oldest_snapshot_age(service));
    });
    exposition.finish();
}

} // namespace

void write_process_metrics(format::Output &out, const std::vector<std::string> &targets) {
    format::PrometheusText text(out);
    Exposition exposition(text, false);
    // A run that has just changed its user may have two snapshots.
    std::set<LabelSet> seen;
    for_each_labelled(targets, [&](const LabelSet &labels, Service &service) {
        service.total = {};
        exposition.add_census(labels, census_of(service));
        for_each_process(service, [&](Snapshot &snapshot) {
            const auto [own, is_new] = seen.insert(labels_of(snapshot.source));
            const uint64_t age_ns = age_of(snapshot.time_ms);
            if (is_new)
                exposition.add_figures(*own, std::move(snapshot), age_ns);
        });
    });
    exposition.finish();
}

void write_service_metrics(format::Output &out, const std::vector<std::string> &targets,
                           Encoding encoding) {
    if (encoding != Encoding::text) {
        PrometheusProtobuf protobuf(out, encoding == Encoding::protobuf_for_prometheus);
        put_services(protobuf, targets);
        protobuf.finish();
    } else {
        format::PrometheusText text(out);
        put_services(text, targets);
    }
}

} // namespace latmet::tool
