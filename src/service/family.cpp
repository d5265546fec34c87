#include "service/family.hpp"

#include "os/guards.hpp"

namespace latmet::service {
Family Family::of_this_process() {
    const os::KeepErrno errno_kept;
    Family family;
    family.exec_token = os::exec_token();
    if (os::read_process(0, family.self) && family.self.parent_pid != 0)
        os::read_process(family.self.parent_pid, family.parent);
    // A shell or systemd is the parent of every start, so only a parent of the same program counts.
    const bool has_master = family.parent.command == family.self.command;
    const uint64_t tokens[] = {family.self.token, has_master ? family.parent.token : 0,
                               family.exec_token};
    for (const uint64_t token : tokens) {
        if (token != 0)
            family.tokens[family.token_count++] = token;
    }
    return family;
}

bool Family::is_related_to(const Heading &heading) const {
    for (const uint64_t token : heading.kin) {
        for (size_t i = 0; i < token_count; i++) {
            if (token == tokens[i])
                return true;
        }
    }
    return false;
}

void Family::describe(Heading &shard) const {
    shard.kin = {tokens, token_count};
    shard.process = self.token;
    shard.command = self.command;
    if (parent.command == self.command) {
        shard.master = parent.token;
        shard.master_pid = parent.pid;
    } else if (parent.token == 0) { // hidepid hides a master that runs as another user
        shard.master_pid = self.parent_pid;
    }
    shard.family = exec_token;
    shard.session = self.session;
}

} // namespace latmet::service
