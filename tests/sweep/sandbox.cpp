#include "sandbox.hpp"

#include "text.hpp"
#include "world.h"

#include <csignal>
#include <fstream>
#include <sched.h>
#include <sys/mount.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace sweep {
namespace {

bool make_namespaces() {
    if (unshare(CLONE_NEWNS | CLONE_NEWPID) == 0)
        return true;
    const uid_t user = geteuid();
    const gid_t group = getegid();
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID) != 0)
        return false;
    std::ofstream("/proc/self/setgroups") << "deny";
    std::ofstream("/proc/self/uid_map") << text_of(user, ' ', user, " 1");
    std::ofstream("/proc/self/gid_map") << text_of(group, ' ', group, " 1");
    return true;
}

bool make_mounts(const std::string &directory) {
    return mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
           mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr) == 0 &&
           mount("sweep", directory.c_str(), "tmpfs", 0, "mode=755") == 0;
}

pid_t start(const std::function<int()> &work) {
    const pid_t child = fork();
    if (child != 0)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    _exit(work());
}

} // namespace

pid_t start_in_sandbox(const std::string &directory, const std::function<int()> &work) {
    return start([&]() -> int {
        if (!make_namespaces())
            return sweep_status_of_refusal;
        // Only a child enters the new pid namespace.
        const pid_t init = start([&]() -> int {
            setsid();
            // A run's ID depends on an address.
            personality(ADDR_NO_RANDOMIZE);
            return make_mounts(directory) ? work() : sweep_status_of_refusal;
        });
        int status = 0;
        return waitpid(init, &status, 0) == init && WIFEXITED(status) ? WEXITSTATUS(status) : 1;
    });
}

} // namespace sweep
