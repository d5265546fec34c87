#include "tool/input/runs.hpp"

#include "tool/base/error.hpp"
#include "tool/base/text.hpp"
#include "tool/input/reader.hpp"
#include "tool/input/search.hpp"

#include <algorithm>
#include <cerrno>
#include <fcntl.h>
#include <map>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

namespace latmet::tool {
namespace {

using publish::Liveness;

bool is_program(const std::string &path) {
    const os::File file(os::open_file(AT_FDCWD, path.c_str(), O_RDONLY));
    char start[4] = {};
    os::read_file(file.descriptor(), {start, sizeof start});
    return Text(start, sizeof start) == "\177ELF";
}

// By file name, so that other daemons' files are not even read.
bool may_want(const Search &search, std::string_view stem) {
    return search.wants_name(stem.substr(0, stem.find('.'))) ||
           (is_number(search.wanted) &&
            stem.substr(stem.find('.') + 1).starts_with(search.wanted + '.'));
}

// A run that has said farewell is part of its service, and only its pid still means it.
bool wants(const Search &search, const Run &run) {
    const Source &source = run.snapshot.source;
    return std::to_string(source.pid) == search.wanted ||
           ((search.wanted.empty() || source.name == search.wanted) &&
            run.liveness != Liveness::exited);
}

std::string cause_of(const publish::LockState &lock, const Run &run) {
    const std::string_view error = view_of(os::describe_error(lock.note.error));
    if (lock.note.kind == publish::Note::mute_as_new_user)
        return fmt::format("it changed its user, and may not write to {}: {}", run.directory,
                           error);
    if (lock.note.kind == publish::Note::mute_in_new_root)
        return fmt::format("it changed its root directory, and {} is outside it{}", run.directory,
                           lock.note.error == 0 ? "; it publishes under the new root" : "");
    return fmt::format("it cannot write to {}: {}", run.directory, error);
}

// For a run whose snapshot is missing or not wanted. Gives false if there is nothing to tell.
bool sketch_run(int directory, Run &run, publish::LockState &lock) {
    const std::optional<Stem> stem = Stem::parse(run.stem);
    const auto status_of = [&](Text ending, os::FileStatus &status) {
        return os::status_of(directory,
                             publish::RunFileName(text_of(run.stem), ending).terminated(),
                             status) == 0;
    };
    os::FileStatus status;
    const bool has_snapshot = status_of(publish::snapshot_ending, status);
    struct statvfs space = {};
    // A full disk had no room even for the note.
    if (!has_snapshot && lock.is_held && !lock.has_note && fstatvfs(directory, &space) == 0 &&
        space.f_bavail == 0)
        lock.note = {publish::Note::mute, ENOSPC};
    if (!stem || (!has_snapshot && !(lock.is_held && lock.note.is_mute() &&
                                     status_of(publish::lock_ending, status))))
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
        fmt::format("{}/{}{}", run.directory, run.stem, view_of(publish::snapshot_ending));
    const os::File file(
        publish::open_run_file(directory, text_of(run.stem), publish::snapshot_ending));
    if (file.error() == -ENOENT)
        return false;
    if (file.error() != 0)
        throw system_failure(path, file.error());
    os::FileStatus status;
    if (os::status_of(file.descriptor(), "", status) != 0 || !S_ISREG(status.mode))
        throw Error("{}: not a regular file", path);
    Reader(path, file.descriptor()).next(run.snapshot);
    run.owner = status.owner;
    return true;
}

void search_directory(const std::string &path, const Search &search, FoundRuns &found) {
    const os::File directory(open_run_directory(path));
    if (directory.error() != 0 && directory.error() != -ENOENT)
        found.problems.emplace_back(system_failure(path, directory.error()).what());
    os::DirectoryReader entries(directory.descriptor());
    while (const char *entry = entries.next()) {
        const Text file = entry;
        if (!file.ends_with(publish::snapshot_ending))
            continue;
        Run run;
        run.directory = path;
        run.stem = view_of(file.first(file.size - publish::snapshot_ending.size));
        try {
            if (may_want(search, run.stem) && read_run(directory.descriptor(), run) &&
                wants(search, run))
                found.runs.push_back(std::move(run));
        } catch (const Error &error) {
            found.problems.emplace_back(error.what());
        }
    }
}

// A daemon that dropped its privileges has left older files behind: those go.
void sort_and_drop_repeats(std::vector<Run> &runs) {
    const auto identity = [](const Run &run) {
        const Source &source = run.snapshot.source;
        return std::tie(source.name, source.pid, source.host, source.run);
    };
    std::sort(runs.begin(), runs.end(), [&](const Run &a, const Run &b) {
        if (identity(a) != identity(b))
            return identity(a) < identity(b);
        return a.snapshot.uptime_ns > b.snapshot.uptime_ns;
    });
    const auto same = [&](const Run &a, const Run &b) {
        return identity(a) == identity(b) && !a.snapshot.source.run.empty();
    };
    runs.erase(std::unique(runs.begin(), runs.end(), same), runs.end());
}

// A directory may also hold saved snapshots, such as those of report=DIRECTORY/%p.json.
bool is_published(const Run &run) {
    return run.stem.ends_with('.' + run.snapshot.source.run);
}

} // namespace

bool is_file_target(const std::string &target) {
    struct stat status = {};
    if (target == "-")
        return true;
    if (stat(target.c_str(), &status) != 0)
        return errno != ENOENT && errno != ENAMETOOLONG;
    // In the directory that holds a daemon's program, its name still means the daemon.
    if (S_ISREG(status.st_mode) && (status.st_mode & S_IXUSR) != 0 &&
        target.find_first_of("/.") == std::string::npos)
        return !is_program(target) && find_all_runs(target).runs.empty();
    return !S_ISDIR(status.st_mode);
}

FoundRuns find_all_runs(const std::string &target) {
    const Search search(target);
    FoundRuns found;
    for (const std::string &directory : search.directories)
        search_directory(directory, search, found);
    sort_and_drop_repeats(found.runs);
    return found;
}

FoundRuns find_runs(const std::string &target) {
    FoundRuns found = find_all_runs(target);
    // Every process that exists ties for the best rank.
    const auto rank = [](const Run &run) {
        return run.liveness >= Liveness::dead ? std::pair(run.snapshot.time_ms, run.stem)
                                              : std::pair(INT64_MAX, std::string());
    };
    std::map<std::string, std::pair<int64_t, std::string>> best;
    for (const Run &run : found.runs) {
        if (!is_published(run))
            continue;
        auto &known = best.try_emplace(run.snapshot.source.name, rank(run)).first->second;
        known = std::max(known, rank(run));
    }
    std::erase_if(found.runs, [&](const Run &run) {
        return is_published(run) && rank(run) != best[run.snapshot.source.name];
    });
    return found;
}

void refuse_problems(const std::string &target, const std::vector<std::string> &problems,
                     bool found_nothing) {
    // Anyone can put a bad directory among the default ones, so that alone must not stop root.
    const bool in_own_directory = is_directory(target) || target.find('/') != std::string::npos;
    for (const std::string &problem : problems) {
        if (in_own_directory || found_nothing)
            throw Error("{}", problem);
        warn(problem);
    }
    if (!found_nothing)
        return;
    if (is_directory(target))
        throw Error("{}: no snapshot is published in this directory", target);
    if (target.find_first_of("/.") != std::string::npos)
        throw Error("{}: no such file, and no daemon publishes under that name", target);
    throw Error("{}: {}, and no daemon publishes under that {}; see latmet list, or {}", target,
                is_program(target) ? "this is a program" : "no such file",
                is_number(target) ? "pid" : "name", how_to_publish);
}

void refuse_file_target(const std::string &target) {
    if (is_file_target(target))
        throw Error("{}: this is a file; give a pid, a daemon's name or a publish directory",
                    target);
}

bool read_run(int directory, Run &run, bool with_snapshot) {
    const Text stem = text_of(run.stem);
    // First, since a run that exits removes its snapshot before it lets go of its lock.
    publish::LockState lock = publish::state_of_lock(directory, stem);
    const bool has_snapshot = with_snapshot && read_snapshot_of(directory, run);
    if (!has_snapshot && !sketch_run(directory, run, lock))
        return false;
    run.liveness =
        publish::liveness_of(directory, stem, has_snapshot ? run.snapshot.period_ns : never, lock);
    run.cause = run.liveness == Liveness::mute ? cause_of(lock, run) : "";
    run.is_of_first_release =
        lock.is_held && !lock.has_note && lock.note.kind == publish::Note::none;
    return true;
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
