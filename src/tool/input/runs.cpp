#include "tool/input/runs.hpp"

#include "os/time.hpp"
#include "tool/base/error.hpp"
#include "tool/base/text.hpp"
#include "tool/input/first_release.hpp"
#include "tool/input/reader.hpp"
#include "tool/input/search.hpp"

#include <cerrno>
#include <sys/stat.h>
#include <sys/statvfs.h>

namespace latmet::tool {
namespace {

using service::Liveness;

std::string cause_of(const service::LockState &lock, const Run &run) {
    const std::string_view error = view_of(os::describe_error(lock.note.error));
    if (lock.note.kind == service::Note::mute_as_new_user)
        return fmt::format("it changed its user, and may not write to {}: {}", run.directory,
                           error);
    if (lock.note.kind == service::Note::mute_in_new_root)
        return fmt::format("it changed its root directory, and {} is outside it{}", run.directory,
                           lock.note.error == 0 ? "; it publishes under the new root" : "");
    return fmt::format("it cannot write to {}: {}", run.directory, error);
}

// For a run whose snapshot is missing or not wanted. Gives false if there is nothing to tell.
bool sketch_run(int directory, Run &run, service::LockState &lock) {
    const std::optional<Stem> stem = Stem::parse(run.stem);
    const auto status_of = [&](Text ending, os::FileStatus &status) {
        return os::status_of(directory,
                             service::RunFileName(text_of(run.stem), ending).terminated(),
                             status) == 0;
    };
    os::FileStatus status;
    const bool has_snapshot = status_of(service::snapshot_ending, status);
    struct statvfs space = {};
    // A full disk had no room even for the note.
    if (!has_snapshot && lock.is_held && !lock.has_note && fstatvfs(directory, &space) == 0 &&
        space.f_bavail == 0)
        lock.note = {service::Note::mute, ENOSPC};
    const bool is_mute = lock.is_held && lock.note.is_mute();
    if (!stem || (!has_snapshot && !(is_mute && status_of(service::lock_ending, status))))
        return false;
    run.owner = status.owner;
    run.snapshot = {};
    run.snapshot.source.name = decoded_name(stem->name);
    run.snapshot.source.pid = stem->pid;
    run.snapshot.source.run = stem->run;
    run.snapshot.time_ms = static_cast<int64_t>(status.modified_ns / millisecond);
    run.snapshot.run_began_ms = run.snapshot.time_ms;
    return true;
}

bool read_snapshot_of(int directory, Run &run) {
    const std::string path =
        fmt::format("{}/{}{}", run.directory, run.stem, view_of(service::snapshot_ending));
    const os::File file(
        service::open_run_file(directory, text_of(run.stem), service::snapshot_ending));
    if (file.error() == -ENOENT)
        return false;
    if (file.error() != 0)
        throw system_failure(path, file.error());
    os::FileStatus status;
    if (os::status_of(file.descriptor(), "", status) != 0 || !S_ISREG(status.mode))
        throw Error("{}: not a regular file", path);
    Reader(path, file.descriptor(), Reader::Hole::impossible).next(run.snapshot);
    run.owner = status.owner;
    return true;
}

} // namespace

bool read_run(int directory, Run &run, bool with_snapshot) {
    const Text stem = text_of(run.stem);
    // The lock is read first, since a run that exits removes its snapshot and then frees its lock.
    service::LockState lock = service::state_of_lock(directory, stem);
    const bool has_snapshot = with_snapshot && read_snapshot_of(directory, run);
    if (!has_snapshot && !sketch_run(directory, run, lock))
        return false;
    run.facts = {lock,
                 saturating_subtract(os::wall_ns(), service::last_written_ns(directory, stem)),
                 has_snapshot ? run.snapshot.period_ns : never};
    run.liveness = service::liveness_of(run.facts);
    run.cause = run.liveness == Liveness::mute ? cause_of(lock, run) : "";
    run.can_join = !first_release::holds(lock);
    return true;
}

Liveness best_liveness(const std::vector<Run> &runs) {
    Liveness best = Liveness::exited;
    for (const Run &run : runs)
        best = std::min(best, run.liveness);
    return best;
}

std::string describe(const Run &run) {
    return fmt::format("{} (pid {})", printable(run.snapshot.source.title()),
                       run.snapshot.source.pid);
}

const char *name_of(Liveness liveness) {
    static constexpr const char *names[] = {"live", "stopped", "mute", "dead", "exited"};
    return names[static_cast<size_t>(liveness)];
}

} // namespace latmet::tool
