// Private namespaces, so that a case touches nothing of the machine's and sees no other process.
#pragma once

#include <functional>
#include <string>
#include <sys/types.h>

namespace sweep {

// Starts a process that has its own mounts, pids and /proc, and an empty tmpfs on `directory`. It
// exits with the status that `work` returns, or with sweep_status_of_refusal if the machine allows
// no such namespaces.
pid_t start_in_sandbox(const std::string &directory, const std::function<int()> &work);

} // namespace sweep
