#include "report/export.hpp"

#include "format/json.hpp"
#include "format/prometheus.hpp"
#include "format/report.hpp"
#include "report/snapshot.hpp"

namespace latmet::report {

int write_snapshot(const stats::Snapshot &snapshot, latmet_format format,
                   format::Output::Drain drain, void *arg, Allocator allocator) {
    constexpr size_t buffer_size = size_t{64} * 1024;
    char *buffer = allocator.reserve<char>(buffer_size);
    if (buffer == nullptr)
        return -ENOMEM;
    format::Output out({buffer, buffer_size}, drain, arg);
    if (format == LATMET_JSON)
        format::write_json(out, snapshot);
    else if (format == LATMET_PROMETHEUS)
        format::write_prometheus(out, snapshot);
    else if (!format::write_report(out, snapshot, allocator))
        return -ENOMEM;
    return out.finish();
}

int take_and_write_snapshot(latmet_format format, format::Output::Drain drain, void *arg) {
    os::Scratch memory;
    stats::Snapshot snapshot;
    if (!take_snapshot(snapshot, memory.allocator()))
        return -ENOMEM;
    return write_snapshot(snapshot, format, drain, arg, memory.allocator());
}

} // namespace latmet::report
