// Groups threads by their stack, so that each stack is shown once.
#pragma once

#include "tool/view/wording.hpp"

#include <map>
#include <set>

namespace latmet::tool {

class StackGroups {
public:
    StackGroups() = default;
    explicit StackGroups(const std::vector<OpenCall> &calls);

    // Ignores a call with no stack. A thread counts once, however many of its calls are added.
    void add(const OpenCall &call, uint64_t pid = 0);

    // A line such as "stack of 30 threads: read < load" for each of at most `most` stacks. `first`
    // comes first if it is among them, and then those of the most threads.
    std::vector<Wording> lines(size_t most, const Stack &first = {}) const;

    // For a list of calls: returns the line for `stack` the first time, and then an empty one.
    Wording take_line(const Stack &stack);

private:
    using Threads = std::set<std::pair<uint64_t, uint64_t>>; // (pid, thread ID)

    static Wording line_for(const Stack &stack, const Threads &threads);

    std::map<Stack, Threads> threads_;
};

} // namespace latmet::tool
