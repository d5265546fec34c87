#include "tool/view/open_calls.hpp"

#include "tool/table/arrange.hpp"

#include <set>

namespace latmet::tool {

stats::Sum count_open_calls(const Snapshot &snapshot, const std::vector<std::string> &filters) {
    // A snapshot may not list every span, so all the rows under a span with a stage are left out.
    std::set<std::string_view> spans;
    for (const OpenCall &call : snapshot.open) {
        if (!call.stage.empty())
            spans.insert(call.path);
    }
    const auto is_stage = [&](std::string_view path) {
        for (size_t slash = 0; (slash = path.find('/', slash + 1)) != std::string_view::npos;) {
            if (spans.contains(path.substr(0, slash)))
                return true;
        }
        return false;
    };
    stats::Sum count;
    for (const Timer &timer : snapshot.timers) {
        if (timer.open_count != 0 && passes(filters, timer.path) && !is_stage(timer.path))
            count += timer.open_count;
    }
    return count;
}

} // namespace latmet::tool
