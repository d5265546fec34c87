// Replays recordings in top. One Playhead, the head, is at the frame that is shown. For a window of
// several frames a second one, the tail, stays behind at the window's start.
#include "tool/top/feed.hpp"

#include "tool/base/error.hpp"
#include "tool/model/arithmetic.hpp"
#include "tool/top/playhead.hpp"

#include <algorithm>
#include <utility>

namespace latmet::tool::top {
namespace {

constexpr const char *only_forwards = "A pipe is read once, so it cannot go back or give a longer "
                                      "window; save it to a file for that.";

class Replay : public Feed {
public:
    Replay(std::vector<std::string> paths, const std::optional<Window> &since)
        : paths_(std::move(paths)), head_(std::make_unique<Playhead>(paths_)),
          can_go_back_(Playhead::can_read_again(paths_)) {
        if (since && !since->is_all())
            start_at(*since);
    }

    bool is_replay() const override { return true; }
    bool advance() override { return head_->step(); }

    void seek(int64_t by_ms) override {
        if (by_ms > 0) {
            const int64_t time_ms = head_->last_ms() + by_ms;
            head_->step();
            head_->step_to(time_ms);
        } else if (can_go_back_) {
            place(head_, std::min(head_->last_ms() + by_ms, head_->first_ms() - 1));
        } else {
            was_refused_ = true;
        }
    }

    Overview read(const Focus &focus) override {
        const Window &window = focus.window;
        const bool needs_tail = window.length_ns != 0 && !window.is_all();
        if (needs_tail && can_go_back_)
            place(tail_, std::min(window.begin_ms(head_->last_ms()), head_->first_ms() - 1));
        else
            tail_.reset();

        Overview overview;
        overview.time_ms = head_->last_ms();
        overview.notices = head_->notices();
        if (std::exchange(was_refused_, false) || (needs_tail && !can_go_back_))
            overview.notices.emplace_back(only_forwards);
        for (const auto &[name, service] : head_->services()) {
            ServiceView view = view_of(name, service, window.is_all());
            overview.services.push_back(view.summary);
            if (!focus.wants(name))
                continue;
            add_details(view, service);
            overview.take(std::move(view), focus);
        }
        overview.sort();
        return overview;
    }

private:
    // Moves a playhead to that time. To go backwards, it must start again.
    void place(std::unique_ptr<Playhead> &playhead, int64_t time_ms) const {
        if (!playhead || playhead->first_ms() > time_ms)
            playhead = std::make_unique<Playhead>(paths_);
        playhead->step_to(time_ms);
    }

    // Moves the head to the first frame that ends after `since`.
    void start_at(const Window &since) {
        int64_t end_ms = 0;
        if (!since.from_ms) {
            if (!can_go_back_)
                throw Error("--since {}: the end of a pipe is not known; give a time, or a file",
                            since.name);
            place(tail_, INT64_MAX);
            end_ms = tail_->last_ms();
        }
        while (head_->last_ms() <= since.begin_ms(end_ms)) {
            if (!head_->step())
                throw Error("--since {}: the recording ends at {}", since.name,
                            worded_time(head_->last_ms(), 0));
        }
    }

    // Each run's window from the tail to the head. A run with no snapshot since the tail has none.
    std::vector<Snapshot> since_tail(const std::string &name,
                                     const Playhead::Service &service) const {
        const auto earlier = tail_->services().find(name);
        std::vector<Snapshot> windows;
        for (const auto &[key, run] : service.runs) {
            if (earlier == tail_->services().end() || !earlier->second.runs.contains(key)) {
                windows.push_back(run.snapshot);
                continue;
            }
            const Snapshot &before = earlier->second.runs.at(key).snapshot;
            if (before.uptime_ns < run.snapshot.uptime_ns)
                windows.push_back(subtract(run.snapshot, before));
        }
        return windows;
    }

    ServiceView view_of(const std::string &name, const Playhead::Service &service,
                        bool is_all) const {
        std::vector<Snapshot> windows = tail_ ? since_tail(name, service) : std::vector<Snapshot>();
        for (auto run = service.runs.begin(); is_all && run != service.runs.end(); ++run)
            windows.push_back(run->second.snapshot);
        const bool is_latest = windows.empty();
        std::vector<const Snapshot *> runs;
        for (const Playhead::Run *run : service.in_frame) {
            runs.push_back(&run->snapshot);
            if (is_latest)
                windows.push_back(run->window);
        }
        ServiceView view;
        view.window = add(windows);
        view.is_window = std::ranges::any_of(
            windows, [](const Snapshot &window) { return window.window_start_ns != 0; });
        Summary &summary = view.summary;
        summary.service = name;
        summary.processes = runs.size();
        summary.figures = figures_of(only_row(view.window, main_row_of(*runs.front())));
        summary.add_incidents(runs);
        if (has_left(*service.in_frame.back())) {
            summary.since = "last recorded at " + worded_time(view.window.time_ms, 0);
            for (Alarm &alarm : summary.alarms)
                alarm.is_current = false;
        }
        return view;
    }

    // Whether the run is no longer being recorded. One frame without it proves nothing, since a run
    // may be recorded a little out of step with the rest.
    bool has_left(const Playhead::Run &run) const {
        const uint64_t step_ns = run.window.window_start_ns != 0 ? run.window.window_ns : 0;
        const auto patience_ms =
            static_cast<int64_t>(std::max(2 * step_ns, 30 * second) / millisecond);
        return head_->first_ms() - run.snapshot.time_ms > patience_ms;
    }

    static void add_details(ServiceView &view, const Playhead::Service &service) {
        std::vector<Snapshot> snapshots;
        for (const Playhead::Run *run : service.in_frame) {
            snapshots.push_back(run->snapshot);
            view.processes.push_back(
                summary_of_run(run->snapshot, only_row(run->window, view.summary.figures.row), {}));
        }
        view.totals = add(snapshots);
        view.trend = service.trend;
        view.complete();
    }

    std::vector<std::string> paths_;
    std::unique_ptr<Playhead> head_;
    std::unique_ptr<Playhead> tail_;
    bool can_go_back_;
    bool was_refused_ = false;
};

} // namespace

std::unique_ptr<Feed> open_replay(const std::vector<std::string> &paths,
                                  const std::optional<Window> &since) {
    return std::make_unique<Replay>(paths, since);
}

} // namespace latmet::tool::top
