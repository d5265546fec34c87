#include "tool/input/target.hpp"

#include "tool/base/error.hpp"
#include "tool/input/reader.hpp"
#include "tool/input/target_kind.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fcntl.h>
#include <filesystem>
#include <sys/stat.h>
#include <unistd.h>

namespace latmet::tool {
namespace {

// The file has no name, so nothing is left behind. It is not in /tmp, which may be memory.
int temporary_file() {
    const char *chosen = getenv("TMPDIR");
    const std::string directory = chosen != nullptr && chosen[0] != '\0' ? chosen : "/var/tmp";
    std::string path = directory + "/latmet-XXXXXX";
    const int descriptor = mkostemp(path.data(), O_CLOEXEC);
    if (descriptor < 0)
        throw system_failure("cannot make a temporary file in " + directory, errno);
    unlink(path.c_str());
    return descriptor;
}

// Takes the runs that exist, or else the last to go.
void take_runs(Service &service, std::vector<Run> &runs) {
    if (service.is_incomplete)
        warn(fmt::format("{}: {}", service.name, service.caveats.front()));
    for (Run &run : service.runs) {
        if (exists(run) || (service.state >= service::Liveness::dead &&
                            run.snapshot.source.key() == service.total.source.key()))
            runs.push_back(std::move(run));
    }
}

} // namespace

void widen_to_service(Service &one_run) {
    ServiceAddress address = one_run.address;
    address.is_one_run = false;
    std::vector<std::string> ignored;
    std::optional<Service> whole = read_service(address, ignored, RunSnapshots::skipped);
    if (whole && whole->total.sources == 1 && whole->total.source.pid == one_run.total.source.pid)
        one_run = std::move(*whole);
}

Target::Target(const std::string &target, bool read_twice, bool is_for_window)
    : path_(target), name_(target == "-" ? "standard input" : target),
      is_file_(is_file_target(target)) {
    if (!is_file_) {
        for (Service &service : require_services(target, RunSnapshots::skipped)) {
            if (is_for_window && service.address.is_one_run)
                widen_to_service(service);
            if (service.keeps_totals)
                services_.push_back(std::move(service));
            else
                take_runs(service, published_);
        }
        return;
    }
    std::error_code ignored;
    needs_copy_ =
        read_twice && (target == "-" || !std::filesystem::is_regular_file(target, ignored));
}

bool Target::drop_runs_of(const Service &service) {
    return std::erase_if(published_, [&](const Run &run) {
               const std::vector<std::string> &stems = service.address.stems;
               return std::find(stems.begin(), stems.end(), run.stem) != stems.end();
           }) != 0;
}

int Target::open() const {
    int descriptor = -1;
    if (copy_ && lseek(copy_->descriptor(), 0, SEEK_SET) == 0)
        descriptor = dup(copy_->descriptor());
    else if (!copy_)
        descriptor = path_ == "-" ? dup(STDIN_FILENO) : ::open(path_.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        throw system_failure(name_, errno);
    return descriptor;
}

void Target::read(Progress &progress, const std::function<void(Snapshot &)> &visit) {
    for (Run run : published_)
        visit(run.snapshot);
    if (!is_file_)
        return;
    const os::File file(open());
    os::FileStatus status;
    os::status_of(file.descriptor(), "", status);
    Reader reader(name_, file.descriptor());
    // The copy grows only as the reading goes on, so endless nonsense cannot fill the disk.
    if (needs_copy_ && !copy_)
        reader.copy_to(copy_.emplace(temporary_file()).descriptor());
    for (Snapshot snapshot; reader.next(snapshot); visit(snapshot)) {
        if (S_ISREG(status.mode))
            progress.update(name_, static_cast<uint64_t>(lseek(file.descriptor(), 0, SEEK_CUR)),
                            status.size);
        else
            progress.update(name_, reader.unpacked_size(), 0);
    }
    reader.warn_if_cut();
}

} // namespace latmet::tool
