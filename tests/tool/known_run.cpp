#include "tool/known_run.hpp"

#include "format/report.hpp"
#include "tool/base/text.hpp"

#include <algorithm>
#include <fstream>
#include <memory_resource>

namespace test {

using namespace latmet;

namespace {

void add_to(std::vector<stats::Bucket> &histogram, uint64_t ns, uint64_t times) {
    const uint64_t lowest_ns = stats::lowest_of(stats::bucket_of(ns));
    auto bucket = std::partition_point(histogram.begin(), histogram.end(),
                                       [&](const auto &b) { return b.lowest_ns < lowest_ns; });
    if (bucket == histogram.end() || bucket->lowest_ns != lowest_ns)
        bucket = histogram.insert(bucket, {lowest_ns, 0});
    bucket->count += times;
}

} // namespace

KnownRun::KnownRun(const std::string &name, uint64_t pid, int64_t began_s) {
    constexpr int64_t origin_s = 1799143200;
    snapshot.source = {
        {name, pid, "n1", std::to_string(pid).append("x") + std::to_string(began_s)}};
    snapshot.time_ms = snapshot.run_began_ms = (origin_s + began_s) * 1000;
}

KnownRun &KnownRun::call(const std::string &path, uint64_t ns, uint64_t times) {
    stats::Moments &moments = moments_[path];
    for (uint64_t i = 0; i < times; i++)
        moments.add_call(ns, 0);
    tool::Timer &row = timer(path);
    stats::Totals &totals = row.totals;
    totals.count = moments.count;
    totals.total_ns = moments.total;
    totals.self_ns += stats::multiply(ns, times);
    totals.min_ns = moments.min;
    totals.max_ns = moments.max;
    totals.stddev_ns = moments.stddev();
    totals.slow_count += ns > limit_ns ? times : 0;
    totals.slow_ns += stats::multiply(ns, ns > limit_ns ? times : 0);
    add_to(row.histogram, ns, times);
    return *this;
}

KnownRun &KnownRun::fail(const std::string &path, uint64_t ns, uint64_t times) {
    tool::FailedCalls &failed = call(path, ns, times).timer(path).failed;
    failed.count += times;
    failed.total_ns += stats::multiply(ns, times);
    add_to(failed.histogram, ns, times);
    return *this;
}

KnownRun &KnownRun::count(const std::string &path, uint64_t value) {
    for (tool::Counter &counter : snapshot.counters) {
        if (counter.path == path) {
            counter.value += value;
            return *this;
        }
    }
    snapshot.counters.push_back({path, value});
    return *this;
}

KnownRun &KnownRun::at(uint64_t uptime_s) {
    snapshot.uptime_ns = uptime_s * second;
    snapshot.time_ms = snapshot.run_began_ms + static_cast<int64_t>(uptime_s) * 1000;
    return *this;
}

tool::Timer &KnownRun::timer(const std::string &path) {
    for (tool::Timer &row : snapshot.timers) {
        if (row.path == path)
            return row;
    }
    snapshot.timers.emplace_back().path = path;
    return snapshot.timers.back();
}

std::string KnownRun::text() const {
    std::pmr::monotonic_buffer_resource arena;
    const auto allocate = [](size_t bytes, void *owner) {
        return static_cast<std::pmr::memory_resource *>(owner)->allocate(bytes);
    };
    tool::StringOutput out;
    format::write_report(out, tool::SnapshotView(snapshot).get(), {allocate, &arena});
    return out.take();
}

std::string KnownRun::save(const std::string &path) const {
    std::ofstream file;
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file.open(path);
    file << json() << std::flush;
    return path;
}

} // namespace test
