#include "tool/view/stacks.hpp"

#include <algorithm>

namespace latmet::tool {

StackGroups::StackGroups(const std::vector<OpenCall> &calls) {
    for (const OpenCall &call : calls)
        add(call);
}

void StackGroups::add(const OpenCall &call, uint64_t pid) {
    if (!call.stack.empty())
        threads_[call.stack].emplace(pid, call.thread);
}

Wording StackGroups::line_for(const Stack &stack, const Threads &threads) {
    const Wording whose = threads.size() == 1 ? worded_thread(threads.begin()->second)
                                              : counted(threads.size(), "thread");
    return worded_stack(stack, "of " + whose);
}

std::vector<Wording> StackGroups::lines(size_t most, const Stack &first) const {
    std::vector<const std::pair<const Stack, Threads> *> groups;
    for (const auto &group : threads_)
        groups.push_back(&group);
    std::ranges::stable_sort(groups, std::greater(), [&](const auto *group) {
        return std::pair(group->first == first, group->second.size());
    });
    std::vector<Wording> result;
    for (size_t i = 0; i < std::min(groups.size(), most); i++)
        result.push_back(line_for(groups[i]->first, groups[i]->second));
    if (groups.size() > most)
        result.push_back("and " + counted(groups.size() - most, "more stack"));
    return result;
}

Wording StackGroups::take_line(const Stack &stack) {
    const auto group = threads_.extract(stack);
    return group.empty() ? "" : line_for(group.key(), group.mapped());
}

} // namespace latmet::tool
