#include "tool/input/totals.hpp"

#include "service/reader.hpp"
#include "tool/base/error.hpp"
#include "tool/base/text.hpp"

#include <algorithm>

namespace latmet::tool {
namespace {

template <class Value, class View>
void copy_out(Value &value, const View &view) {
    if constexpr (stats::HasKeys<View>) {
        stats::for_each_key([](auto, const auto &from, auto &to) { copy_out(to, from); }, view,
                            value);
    } else if constexpr (std::is_same_v<Value, View>) {
        value = view;
    } else if constexpr (std::is_same_v<View, Text>) {
        value = view_of(view);
    } else {
        value.resize(view.size);
        for (size_t i = 0; i < view.size; i++)
            copy_out(value[i], view[i]);
    }
}

} // namespace

std::optional<Totals> read_totals(const service::ServiceDirectory &service, uint64_t epoch,
                                  const std::vector<service::Figures> &others) {
    os::FileName name;
    service.put_directory_name(name);
    const std::string directory(view_of(name.text()));
    Arena memory;
    service::Reading reading;
    const int error = service::read_epoch(service, epoch, {others.data(), others.size()}, reading,
                                          memory.allocator());
    if (error == -EPROTONOSUPPORT)
        throw Error("{}: it has files of a later release of latmet; upgrade this command",
                    directory);
    if (error != 0)
        throw system_failure(directory, error);
    Totals totals{reading.epoch, reading.sum.heading, snapshot_of(reading.sum), {}, {}};
    totals.heading.kin = {};
    const auto leave_out = [&](const service::Entry &file, const char *why, bool is_for_good) {
        totals.missing_files.push_back(
            fmt::format("{}/{} {}", directory, view_of(service::EntryName(file).text()), why));
        totals.has_lost_file = totals.has_lost_file || is_for_good;
    };
    for (const service::Part &part : reading.parts) {
        if (part.entry.kind == service::Entry::shard)
            totals.successors[std::string(view_of(part.entry.run))] = part.successor;
        if (part.is_damaged)
            leave_out(part.entry, "is damaged, and its calls are left out", !part.lock.is_held);
    }
    if (const service::Removal &removal = reading.removal; removal.kind != service::Removal::none)
        leave_out(removal.file, "has been removed, so some calls may be missing",
                  removal.kind == service::Removal::for_good);
    if (totals.heading.time_ns == 0 && totals.missing_files.empty() &&
        service::losses_in(totals.heading) == 0)
        return {};
    return totals;
}

int read_figures(const service::ServiceDirectory &files, const char *name,
                 service::Figures &figures, Arena &memory) {
    Text bytes;
    const int error = files.read(name, bytes, memory.allocator());
    return error != 0 ? error
                      : service::decode(bytes, figures, memory.allocator(), memory.allocator());
}

std::string worded_gap(const Snapshot &total, std::string_view file, int error) {
    return fmt::format("the history of {} has a gap: {}: {}", total.source.title(), file,
                       error == -EBADMSG ? "it is damaged" : view_of(os::describe_error(error)));
}

Snapshot snapshot_of(const service::Figures &figures) {
    const service::Heading &heading = figures.heading;
    Snapshot snapshot;
    copy_out(snapshot, figures.snapshot);
    snapshot.source.run = fmt::format("{}{:016x}", Source::service_prefix, heading.term_id);
    snapshot.uptime_ns =
        std::max(snapshot.uptime_ns, saturating_subtract(heading.time_ns, heading.began_ns));
    snapshot.window_ns = snapshot.uptime_ns;
    snapshot.health.failures =
        saturating_add(snapshot.health.failures, service::losses_in(heading));
    snapshot.run_began_ms =
        snapshot.time_ms - static_cast<int64_t>(snapshot.uptime_ns / millisecond);
    for (Timer &timer : snapshot.timers) {
        timer.busy_ns = timer.totals.total_ns;
        timer.busy_ns += timer.open_ns;
    }
    return snapshot;
}

} // namespace latmet::tool
