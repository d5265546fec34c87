#include "tool/model/by_name.hpp"

#include "stats/tree.hpp"
#include "tool/base/error.hpp"
#include "tool/base/text.hpp"
#include "tool/model/arithmetic.hpp"

#include <set>

namespace latmet::tool {

void roll_up_by_name(Snapshot &snapshot) {
    std::set<std::string, std::less<>> paths;
    for (const Timer &timer : snapshot.timers)
        paths.insert(timer.path);
    for (Timer &timer : snapshot.timers) {
        const std::string_view path = timer.path;
        std::set<std::string_view> timed_round_it;
        size_t begin = 0;
        for (size_t end = 0; (end = stats::end_of_level(text_of(path), begin)) < path.size();
             begin = end + 1) {
            if (paths.contains(path.substr(0, end)))
                timed_round_it.insert(path.substr(begin, end - begin));
        }
        if (timed_round_it.contains(path.substr(begin)))
            warn(fmt::format("--by-name: {} runs inside itself, so its total counts that time "
                             "again, and self does not",
                             excerpt(path.substr(begin))));
        timer.path.erase(0, begin);
    }
    snapshot.timers = add_equal_paths(snapshot.timers);
    snapshot.is_by_name = true;
}

} // namespace latmet::tool
