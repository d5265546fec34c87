#include "tool/view/open_calls.hpp"

#include "tool/table/arrange.hpp"

#include <map>
#include <set>

namespace latmet::tool {

stats::Sum count_open_calls(const Snapshot &snapshot, const std::vector<std::string> &filters) {
    std::map<std::string_view, uint64_t> listed;
    std::set<std::string_view> spans;
    std::set<std::string> stages;
    for (const OpenCall &call : snapshot.open) {
        listed[call.path]++;
        if (!call.stage.empty()) {
            spans.insert(call.path);
            stages.insert(call.path + '/' + call.stage);
        }
    }
    // If a row has spans that are not listed, any row under it may be the stage of one.
    for (const Timer &timer : snapshot.timers) {
        if (spans.contains(timer.path) && timer.open_count <= listed[timer.path])
            spans.erase(timer.path);
    }
    const auto is_stage = [&](const std::string &path) {
        for (size_t slash = 0; (slash = path.find('/', slash + 1)) != std::string::npos;) {
            if (spans.contains(path.substr(0, slash)))
                return true;
        }
        return stages.contains(path);
    };
    stats::Sum count;
    for (const Timer &timer : snapshot.timers) {
        if (timer.open_count != 0 && passes(filters, timer.path) && !is_stage(timer.path))
            count += timer.open_count;
    }
    return count;
}

} // namespace latmet::tool
