#include "runtime/exit_report.hpp"

#include "format/numbers.hpp"
#include "log/lines.hpp"
#include "os/files.hpp"
#include "report/export.hpp"
#include "report/run.hpp"
#include "report/snapshot.hpp"
#include "settings/words.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace latmet::runtime {
namespace {

struct Report {
    os::Scratch memory;
    stats::Snapshot snapshot;
    latmet_format format = LATMET_TEXT;
};

void put_path(format::Output &out) {
    const settings::InForce in_force;
    for (Text rest = settings::process_values(in_force).report; !rest.empty();) {
        const bool is_pid = rest.starts_with("%p");
        if (is_pid)
            out << format::Whole{static_cast<uint64_t>(getpid())};
        else
            out << rest[0];
        rest = rest.after(is_pid ? 2 : 1);
    }
}

latmet_format format_for(Text path) {
    if (settings::is_word(path.last(5), ".json"))
        return LATMET_JSON;
    return settings::is_word(path.last(5), ".prom") ? LATMET_PROMETHEUS : LATMET_TEXT;
}

int write_to(int descriptor, void *arg) {
    Report &report = *static_cast<Report *>(arg);
    return report::write_snapshot(report.snapshot, report.format, os::write_all, &descriptor,
                                  report.memory.allocator());
}

// A device, a pipe or a name such as /dev/stdout must be written to, never replaced.
bool is_stream(const char *path) {
    os::FileStatus status;
    if (os::status_of(AT_FDCWD, path, status) != 0 || S_ISREG(status.mode))
        return false;
    return !S_ISLNK(status.mode) || Text(path).starts_with("/dev/") ||
           Text(path).starts_with("/proc/");
}

int write_at(const char *path, Report &report) {
    if (Text(path) == "-")
        return write_to(STDERR_FILENO, &report);
    if (is_stream(path)) {
        const os::File stream(os::open_file(AT_FDCWD, path, O_WRONLY | O_APPEND | O_NONBLOCK));
        return stream.error() != 0 ? stream.error() : write_to(stream.descriptor(), &report);
    }
    const char *slash = strrchr(path, '/');
    os::Path temporary;
    temporary << Text(path, slash != nullptr ? static_cast<size_t>(slash - path) + 1 : 0)
              << ".latmet-" << report.snapshot.source.run << ".tmp";
    return os::replace_file(AT_FDCWD, path, temporary.terminated(), write_to, &report);
}

} // namespace

void write_exit_report() {
    os::Path path;
    put_path(path);
    if (path.text().empty())
        return;
    Report report;
    report.format = format_for(path.text());
    report::begin_run();
    int result = path.finish();
    if (result == 0 && !report::take_snapshot(report.snapshot, report.memory.allocator()))
        result = -ENOMEM;
    if (result == 0 && !(report.snapshot.timers.empty() && report.snapshot.counters.empty()))
        result = write_at(path.terminated(), report);
    if (result != 0)
        log::post_trouble("cannot write the report to", path.text(), os::describe_error(result));
}

} // namespace latmet::runtime
