#include "tool/top/feed.hpp"

#include "tool/base/error.hpp"
#include "tool/input/target_kind.hpp"
#include "tool/top/replay.hpp"
#include "tool/view/survey.hpp"

#include <algorithm>

namespace latmet::tool::top {
namespace {

class LiveFeed : public Feed {
public:
    explicit LiveFeed(const std::vector<std::string> &targets) : survey_(targets) {
        for (const std::string &target : targets) {
            // It says what is wrong. Once there is a service, a bad file beside it is only a
            // notice.
            if (find_services({target}).addresses.empty())
                require_services(target, RunSnapshots::skipped);
        }
    }

    Overview read(const Focus &focus) override { return survey_.read(focus); }

private:
    Survey survey_;
};

} // namespace

std::unique_ptr<Feed> open_feed(const std::vector<std::string> &targets,
                                const std::optional<Window> &since) {
    const auto file = std::find_if(targets.begin(), targets.end(), is_file_target);
    if (file == targets.end())
        return std::make_unique<LiveFeed>(targets);
    const auto daemon = std::find_if_not(targets.begin(), targets.end(), is_file_target);
    if (daemon != targets.end())
        throw Error("{} is a file and {} is not; top replays files or follows daemons, not both",
                    *file, *daemon);
    return open_replay(targets, since);
}

} // namespace latmet::tool::top
