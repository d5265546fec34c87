#include "runtime/exit_report.hpp"

#include "format/numbers.hpp"
#include "log/sink.hpp"
#include "os/pending_file.hpp"
#include "report/export.hpp"
#include "report/run.hpp"
#include "report/snapshot.hpp"
#include "settings/values.hpp"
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

// Gives whether the path tells processes apart by their pid alone.
bool put_path(format::Output &out, const stats::Source &source) {
    const settings::InForce in_force;
    bool has_pid = false;
    bool has_run = false;
    for (Text rest = settings::process_values(in_force).report; !rest.empty();) {
        const bool is_pid = rest.starts_with("%p");
        const bool is_run = rest.starts_with("%r");
        if (is_pid)
            out << format::Whole{source.pid};
        else
            out << (is_run ? source.run : rest.first(1));
        rest = rest.after(is_pid || is_run ? 2 : 1);
        has_pid = has_pid || is_pid;
        has_run = has_run || is_run;
    }
    return has_pid && !has_run;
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

int write_at(const char *path, bool keeps_other, Report &report) {
    if (Text(path) == "-")
        return write_to(STDERR_FILENO, &report);
    if (is_stream(path)) {
        const os::File stream(os::open_file(AT_FDCWD, path, O_WRONLY | O_APPEND | O_NONBLOCK));
        return stream.error() != 0 ? stream.error() : write_to(stream.descriptor(), &report);
    }
    const char *slash = strrchr(path, '/');
    const char *name = slash != nullptr ? slash + 1 : path;
    auto *room = report.memory.allocator().make<os::Path>();
    if (room == nullptr)
        return -ENOMEM;
    os::Path &scrap = *room;
    scrap << Text(path, static_cast<size_t>(name - path)) << '.';
    const os::File directory(os::open_file(AT_FDCWD, scrap.terminated(), O_PATH | O_DIRECTORY));
    if (directory.error() != 0)
        return directory.error();
    const Text run = report.snapshot.source.run;
    os::PendingFile file(directory.descriptor());
    int result = file.error() != 0 ? file.error() : write_to(file.descriptor(), &report);
    if (result == 0)
        result = file.put_in_place(name, !keeps_other);
    if (result != -EEXIST || !keeps_other)
        return result;
    // Another copy of latmet, a container or an earlier process had the same pid.
    const char *dot = strrchr(name, '.');
    const Text ending = dot != nullptr ? dot : "";
    scrap.clear();
    scrap << Text(name).first(strlen(name) - ending.size) << '-' << run << ending;
    result = file.put_in_place(scrap.terminated(), true);
    if (result == 0)
        log::post_trouble("wrote the report as", scrap.text(),
                          "an earlier report has the same pid, and is kept");
    return result;
}

} // namespace

void write_exit_report() {
    if (settings::process_values(settings::InForce()).report.empty())
        return;
    Report report;
    stats::Source source;
    const bool has_source = report::read_source(source, report.memory.allocator());
    auto *room = report.memory.allocator().make<os::Path>(); // too large for the host's stack
    if (room == nullptr)
        return log::post_trouble("cannot write the report", {}, os::describe_error(-ENOMEM));
    os::Path &path = *room;
    const bool keeps_other = put_path(path, source);
    report.format = format_for(path.text());
    report::begin_run();
    int result = has_source ? path.finish() : -ENOMEM;
    if (result == 0 && !report::take_snapshot(report.snapshot, report.memory.allocator()))
        result = -ENOMEM;
    if (result == 0 && !(report.snapshot.timers.empty() && report.snapshot.counters.empty())) {
        result = -ESTALE;
        for (int attempt = 0; attempt < 3 && result == -ESTALE; attempt++)
            result = write_at(path.terminated(), keeps_other, report);
    }
    if (result != 0)
        log::post_trouble("cannot write the report to", path.text(), os::describe_error(result));
}

} // namespace latmet::runtime
