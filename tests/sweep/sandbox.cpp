#include "sandbox.hpp"

#include "text.hpp"

#include <csignal>
#include <cstring>
#include <fstream>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace sweep {
namespace {

bool enter_namespaces() {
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

// The parent leaves with the child's status.
void go_on_in_child() {
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        return;
    }
    int status = 1;
    waitpid(child, &status, 0);
    _exit(status == 0 ? 0 : 1);
}

bool make_private(const std::string &directory) {
    if (!enter_namespaces())
        return false;
    go_on_in_child();
    return mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
           mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr) == 0 &&
           mount("sweep", directory.c_str(), "tmpfs", 0, "mode=755") == 0;
}

// Some containers allow the namespaces, but then no /proc to match them.
bool can_be_private(const std::string &directory) {
    const pid_t child = fork();
    if (child == 0)
        _exit(make_private(directory) ? 0 : 1);
    int status = 1;
    waitpid(child, &status, 0);
    return status == 0;
}

} // namespace

void Sandbox::mount(const char *type, const std::string &path, unsigned long flags,
                    const std::string &options) const {
    if (!is_private)
        throw Skip{"it needs a mount namespace"};
    if (::mount(type, path.c_str(), type, flags, options.c_str()) != 0)
        throw Skip{text_of("cannot mount ", type, " on ", path, ": ", strerror(errno))};
}

void Sandbox::restart_pids() const {
    if (is_private)
        std::ofstream("/proc/sys/kernel/ns_last_pid") << 99;
}

pid_t start_in_sandbox(const std::string &directory,
                       const std::function<void(const Sandbox &)> &work) {
    static const bool is_private = can_be_private(directory);
    const pid_t child = fork();
    if (child != 0)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (is_private && !make_private(directory))
        _exit(1);
    setsid();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    work({directory, is_private});
    _exit(0);
}

} // namespace sweep
