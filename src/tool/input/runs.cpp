#include "tool/input/runs.hpp"

#include "tool/base/error.hpp"
#include "tool/base/text.hpp"
#include "tool/input/reader.hpp"

#include <algorithm>
#include <cerrno>
#include <fcntl.h>
#include <filesystem>
#include <map>
#include <sys/stat.h>
#include <unistd.h>

namespace latmet::tool {
namespace {

using publish::Liveness;

constexpr std::string_view default_prefix{publish::default_directory_prefix.data,
                                          publish::default_directory_prefix.size};

bool is_number(std::string_view text) {
    return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

bool is_directory(const std::string &path) {
    std::error_code ignored;
    return std::filesystem::is_directory(path, ignored);
}

bool is_program(const std::string &path) {
    const os::File file(os::open_file(AT_FDCWD, path.c_str(), O_RDONLY));
    char start[4] = {};
    os::read_file(file.descriptor(), {start, sizeof start});
    return Text(start, sizeof start) == "\177ELF";
}

bool is_default_directory(std::string_view path) {
    return path.starts_with(default_prefix) && is_number(path.substr(default_prefix.size()));
}

std::vector<std::string> default_directories() {
    if (geteuid() != 0)
        return {fmt::format("{}{}", default_prefix, geteuid())};
    std::vector<std::string> directories;
    std::error_code ignored;
    const std::filesystem::path parent = std::filesystem::path(default_prefix).parent_path();
    for (const auto &entry : std::filesystem::directory_iterator(parent, ignored)) {
        if (is_default_directory(entry.path().native()))
            directories.push_back(entry.path());
    }
    return directories;
}

// Where to look, and for which name or pid; for all if that is empty.
struct Search {
    std::vector<std::string> directories;
    std::string wanted;

    explicit Search(const std::string &target) {
        const size_t slash = target.rfind('/');
        if (is_directory(target)) {
            directories = {target};
        } else if (slash != std::string::npos && is_directory(target.substr(0, slash + 1))) {
            directories = {target.substr(0, std::max<size_t>(slash, 1))};
            wanted = target.substr(slash + 1);
        } else {
            directories = default_directories();
            wanted = target;
        }
    }

    // By file name, so that other daemons' files are not even read.
    bool may_want(std::string_view stem) const {
        if (wanted.empty())
            return true;
        os::FileName wanted_stem;
        publish::put_stem(wanted_stem, {text_of(wanted), 0, {}, {}}, 0);
        const std::string_view start = view_of(wanted_stem.text());
        return stem.starts_with(start.substr(0, start.find('.') + 1)) ||
               (is_number(wanted) && stem.substr(stem.find('.') + 1).starts_with(wanted + '.'));
    }

    bool wants(const Source &source) const {
        return wanted.empty() || source.name == wanted || std::to_string(source.pid) == wanted;
    }
};

// Gives a negative errno for what someone else has put in the place of a default directory.
int open_run_directory(const std::string &path) {
    const bool is_default = is_default_directory(path);
    const int directory = os::open_file(AT_FDCWD, path.c_str(),
                                        O_RDONLY | O_DIRECTORY | (is_default ? O_NOFOLLOW : 0));
    os::FileStatus status;
    if (directory < 0 || !is_default ||
        (os::status_of(directory, "", status) == 0 &&
         std::to_string(status.owner) == path.substr(default_prefix.size())))
        return directory;
    close(directory);
    return -EPERM;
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
            if (search.may_want(run.stem) && read_run(directory.descriptor(), run) &&
                search.wants(run.snapshot.source))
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
        return run.liveness == Liveness::dead ? std::pair(run.snapshot.time_ms, run.stem)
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

std::vector<Run> require_runs(const std::string &target) {
    if (target.empty())
        throw Error("a target is empty");
    FoundRuns found = find_runs(target);
    // Anyone can put a bad directory among the default ones, so that alone must not stop root.
    const bool in_own_directory = is_directory(target) || target.find('/') != std::string::npos;
    for (const std::string &problem : found.problems) {
        if (in_own_directory || found.runs.empty())
            throw Error("{}", problem);
        warn(problem);
    }
    if (!found.runs.empty())
        return std::move(found.runs);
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

bool read_run(int directory, Run &run) {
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
    run.liveness = publish::liveness_of(directory, text_of(run.stem), run.snapshot.period_ns);
    return true;
}

std::string describe(const Run &run) {
    return fmt::format("{} (pid {})", printable(run.snapshot.source.title()),
                       run.snapshot.source.pid);
}

const char *name_of(Liveness liveness) {
    static constexpr const char *names[] = {"live", "stopped", "dead"};
    return names[static_cast<size_t>(liveness)];
}

} // namespace latmet::tool
