#include "tool/serve/page_routes.hpp"

#include "tool/base/error.hpp"
#include "tool/model/arithmetic.hpp"
#include "tool/page/page.hpp"

#include <algorithm>

namespace latmet::tool {
namespace {

using publish::Liveness;

constexpr uint64_t refresh_ms = 2000;
constexpr int64_t history_ms = int64_t{5} * 60 * 1000;

// The runs that have one name.
struct Daemon {
    std::vector<Snapshot> snapshots;
    std::vector<Snapshot> new_windows;
    std::vector<std::string> notices;
    bool exists = false;
};

} // namespace

std::optional<Reply> PageRoutes::answer(const Request &request) {
    if (request.path != "/")
        return {};
    return Reply("text/html; charset=utf-8", page());
}

std::string PageRoutes::page() {
    const std::lock_guard lock(mutex_);
    const FoundRuns found = current_runs(targets_);
    for (const std::string &problem : found.problems)
        warn(problem);
    windows_.forget_all_but(found.runs);
    std::map<std::string, Daemon> daemons;
    for (const Run &run : found.runs) {
        Daemon &daemon = daemons[run.snapshot.source.name];
        daemon.snapshots.push_back(run.snapshot);
        daemon.exists = daemon.exists || run.liveness != Liveness::dead;
        if (run.liveness != Liveness::live)
            daemon.notices.push_back(describe_silence(run));
        // A window that began before the plots do, when nobody was looking, would hide the rest.
        const Windows::Latest &latest = windows_.update(run.snapshot);
        if (latest.is_new && latest.window.window_start_ns != 0 &&
            latest.window.window_ns < history_ms * millisecond)
            daemon.new_windows.push_back(latest.window);
    }
    std::erase_if(histories_, [&](const auto &each) { return !daemons.contains(each.first); });

    Page page{{}, found.problems, refresh_ms};
    for (const auto &[name, daemon] : daemons) {
        PageView view{add(daemon.snapshots), false, {}, daemon.notices};
        History &history = histories_[name];
        history.forget_before(view.sum.time_ms - history_ms);
        history.add(add(daemon.new_windows));
        view.history = history.intervals();
        page.views.push_back(std::move(view));
    }
    // The page opens at the first.
    std::stable_partition(page.views.begin(), page.views.end(), [&](const PageView &view) {
        return daemons[view.sum.source.name].exists;
    });
    return to_html(page);
}

} // namespace latmet::tool
