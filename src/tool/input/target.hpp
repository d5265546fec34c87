#pragma once

#include "os/files.hpp"
#include "tool/base/terminal.hpp"
#include "tool/input/services.hpp"

#include <functional>
#include <optional>

namespace latmet::tool {

// Replaces one run by its service, if that has had no other run, since only a service has history.
void widen_to_service(Service &one_run);

// The snapshots that one target stands for, be it a file, a pipe or daemons.
class Target {
public:
    // To be read twice, a pipe is copied to a temporary file. For a window, a pid stands for its
    // service if that has had no other run.
    Target(const std::string &target, bool read_twice, bool is_for_window);

    // The target's services that keep totals. `read` leaves them out.
    const std::vector<Service> &services() const { return services_; }
    // Drops its published runs that are part of this service, and gives whether there were any.
    bool drop_runs_of(const Service &service);

    const std::string &name() const { return name_; }

    // Visits the snapshots in their order. `visit` may take the snapshot, or leave another in its
    // place.
    void read(Progress &progress, const std::function<void(Snapshot &)> &visit);

private:
    int open() const;

    std::string path_;
    std::string name_;
    bool is_file_;
    bool needs_copy_ = false;
    std::vector<Service> services_;
    std::vector<Run> published_;
    std::optional<os::File> copy_;
};

} // namespace latmet::tool
