#include "tool/serve/scrape.hpp"

#include "format/prometheus.hpp"
#include "tool/base/error.hpp"
#include "tool/model/arithmetic.hpp"
#include "tool/serve/exposition.hpp"
#include "tool/serve/protobuf.hpp"
#include "tool/watch/watch.hpp"

#include <chrono>

namespace latmet::tool {
namespace {

using publish::Liveness;

uint64_t age_of(int64_t time_ms) {
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    const int64_t age_ms = now / std::chrono::milliseconds(1) - time_ms;
    return static_cast<uint64_t>(std::max<int64_t>(age_ms, 0)) * millisecond;
}

Census census_of(const std::vector<Run> &runs) {
    Census census{{"live", 0}, {"stopped", 0}, {"mute", 0}, {"dead", 0}};
    for (const Run &run : runs)
        census[name_of(run.liveness)]++;
    return census;
}

std::map<std::string, std::vector<Run>> runs_by_name(const std::vector<std::string> &targets) {
    FoundRuns found = current_runs(targets);
    for (const std::string &problem : found.problems)
        warn(problem);
    std::map<std::string, std::vector<Run>> by_name;
    for (Run &run : found.runs)
        by_name[run.snapshot.source.name].push_back(std::move(run));
    return by_name;
}

template <class Encoder>
void put_services(Encoder &encoder, const std::vector<std::string> &targets) {
    Exposition exposition(encoder, true);
    for (const auto &[name, runs] : runs_by_name(targets)) {
        exposition.add_census({{"daemon", name}}, census_of(runs));
        std::vector<Snapshot> snapshots;
        int64_t oldest_ms = INT64_MAX;
        for (const Run &run : runs) {
            snapshots.push_back(run.snapshot);
            oldest_ms = std::min(oldest_ms, run.snapshot.time_ms);
        }
        const Snapshot total = add(snapshots);
        exposition.add_figures({{"daemon", name}}, total, age_of(oldest_ms));
    }
    exposition.finish();
}

} // namespace

void write_process_metrics(format::Output &out, const std::vector<std::string> &targets) {
    format::PrometheusText text(out);
    Exposition exposition(text, false);
    for (const auto &[name, runs] : runs_by_name(targets)) {
        exposition.add_census({{"daemon", name}}, census_of(runs));
        for (const Run &run : runs) {
            const Source &source = run.snapshot.source;
            if (run.liveness != Liveness::dead)
                exposition.add_figures(
                    {{"daemon", name}, {"pid", std::to_string(source.pid)}, {"run", source.run}},
                    run.snapshot, age_of(run.snapshot.time_ms));
        }
    }
    exposition.finish();
}

void write_service_metrics(format::Output &out, const std::vector<std::string> &targets,
                           Encoding encoding) {
    if (encoding == Encoding::protobuf) {
        PrometheusProtobuf protobuf(out);
        put_services(protobuf, targets);
        protobuf.finish();
    } else {
        format::PrometheusText text(out);
        put_services(text, targets);
    }
}

} // namespace latmet::tool
