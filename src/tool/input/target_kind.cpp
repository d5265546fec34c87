#include "tool/input/target_kind.hpp"

#include "os/files.hpp"
#include "tool/base/error.hpp"
#include "tool/input/search.hpp"
#include "tool/input/services.hpp"

#include <cerrno>
#include <fcntl.h>
#include <sys/stat.h>

namespace latmet::tool {
namespace {

bool is_program(const std::string &path) {
    const os::File file(os::open_file(AT_FDCWD, path.c_str(), O_RDONLY));
    char start[4] = {};
    os::read_file(file.descriptor(), {start, sizeof start});
    return Text(start, sizeof start) == "\177ELF";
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
        return !is_program(target) && find_services({target}).addresses.empty();
    return !S_ISDIR(status.st_mode);
}

void refuse_problems(const std::string &target, const std::vector<std::string> &problems,
                     bool found_nothing) {
    // One service that cannot be read must not hide the others.
    if (found_nothing && !problems.empty())
        throw Error("{}", problems.front());
    for (const std::string &problem : problems)
        warn(problem);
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

} // namespace latmet::tool
