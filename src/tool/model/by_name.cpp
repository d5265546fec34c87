#include "tool/model/by_name.hpp"

#include "stats/tree.hpp"
#include "tool/base/arena.hpp"
#include "tool/base/error.hpp"
#include "tool/base/text.hpp"
#include "tool/model/arithmetic.hpp"

namespace latmet::tool {
namespace {

bool runs_inside_itself(const stats::Node &node) {
    for (const stats::Node *outer = node.parent; outer != nullptr; outer = outer->parent) {
        if (outer->timer != nullptr && outer->name == node.name)
            return true;
    }
    return false;
}

} // namespace

void roll_up_by_name(Snapshot &snapshot) {
    std::vector<stats::Timer> timers(snapshot.timers.size());
    for (size_t i = 0; i < timers.size(); i++)
        timers[i].path = text_of(snapshot.timers[i].path);
    std::vector<std::string> names(timers.size());
    Arena memory;
    const stats::Node *node = stats::build_tree(slice_of(timers), memory.allocator());
    while ((node = stats::next_node(node)) != nullptr) {
        if (node->timer == nullptr)
            continue;
        names[static_cast<size_t>(node->timer - timers.data())] = view_of(node->name);
        if (runs_inside_itself(*node))
            warn(fmt::format("--by-name: {} runs inside itself, so its total counts that time "
                             "again, and self does not",
                             excerpt(view_of(node->name))));
    }
    for (size_t i = 0; i < names.size(); i++)
        snapshot.timers[i].path = std::move(names[i]);
    snapshot.timers = add_equal_paths(snapshot.timers);
    snapshot.is_by_name = true;
}

} // namespace latmet::tool
