// Private namespaces and a scratch directory, so that a case touches nothing of the machine's.
#pragma once

#include <functional>
#include <string>
#include <sys/types.h>

namespace sweep {

// Why a case cannot run here.
struct Skip {
    std::string reason;
};

struct Sandbox {
    std::string directory;
    // It has mounts and pids of its own, and its directory is a new tmpfs.
    bool is_private = false;

    // Throws Skip if it is refused.
    void mount(const char *type, const std::string &path, unsigned long flags,
               const std::string &options) const;
    // Later processes get the same pids in every case.
    void restart_pids() const;
};

// Gives the pid of a process that does `work`, and then exits with 0.
pid_t start_in_sandbox(const std::string &directory,
                       const std::function<void(const Sandbox &)> &work);

} // namespace sweep
