#include "os/identity.hpp"

#include "os/health.hpp"
#include "os/time.hpp"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

namespace latmet::os {
namespace {

Text file_name_in(Text path) {
    size_t start = path.size;
    while (start > 0 && path[start - 1] != '/')
        start--;
    return path.after(start);
}

} // namespace

uint64_t random_id() {
    uint64_t random = 0;
    // Early in a boot there may be no randomness yet. Then the address, pid and time must do.
    syscall(SYS_getrandom, &random, sizeof random, GRND_NONBLOCK);
    const uint64_t place = word_of(&health) ^ static_cast<uint64_t>(getpid()) << 40;
    return (random ^ place ^ wall_ns() * 0x9e3779b97f4a7c15) | 1;
}

void put_host_name(format::Output &out) {
    utsname system{};
    if (uname(&system) != 0)
        health.failures.add_fetch(1);
    out << Text(system.nodename);
}

// Daemons overwrite argv with their titles, but not the path that the kernel was asked to execute.
// If that path only names a descriptor, the title's first word must do, and is kept from then on.
Text program_name() {
    static constinit char kept[64];
    const char *executed = pointer_in<const char>(getauxval(AT_EXECFN));
    const Text path = executed != nullptr ? executed : "";
    const bool names_descriptor = path.starts_with("/proc/") || path.starts_with("/dev/fd/");
    if (!file_name_in(path).empty() && !names_descriptor)
        return file_name_in(path);
    if (kept[0] == '\0') {
        const Text title = program_invocation_name;
        const Text name = file_name_in(title.first(strcspn(title.data, " :")));
        memcpy(kept, name.data, lesser(name.size, sizeof kept - 1));
    }
    return kept;
}

} // namespace latmet::os
