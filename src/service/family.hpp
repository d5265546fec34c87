// The facts by which a run recognises the other runs of its daemon.
#pragma once

#include "os/process.hpp"
#include "service/format.hpp"

namespace latmet::service {

struct Family {
    os::Process self;
    os::Process parent;
    uint64_t exec_token = 0;
    // Of the process, of its parent if that runs the same program, and of its exec. Runs that have
    // a token in common are related.
    uint64_t tokens[3] = {};
    size_t token_count = 0;

    static Family of_this_process();
    // When the master started, or else this process. By the wall clock.
    uint64_t started_ns() const {
        return parent.command == self.command ? parent.started_ns : self.started_ns;
    }
    bool is_related_to(const Heading &heading) const;
    void describe(Heading &shard) const;
};

} // namespace latmet::service
