// `latmet top`: its options and its main loop.
#include "os/time.hpp"
#include "tool/base/command.hpp"
#include "tool/base/error.hpp"
#include "tool/base/output.hpp"
#include "tool/base/text.hpp"
#include "tool/input/target_kind.hpp"
#include "tool/input/times.hpp"
#include "tool/top/view.hpp"
#include "tool/view/survey.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

namespace latmet::tool {
namespace top {
namespace {

struct Pace {
    uint64_t interval_ns = 0;
    uint64_t frames = UINT64_MAX;
};

// After reading a frame, top waits at least this many times as long as the reading took. So it
// responds to keys for most of the time, however many daemons there are.
constexpr uint64_t rest_factor = 4;

class LiveFeed : public Feed {
public:
    explicit LiveFeed(const std::vector<std::string> &targets) : survey_(targets) {
        // require_services() throws the Error that says why nothing is there. If there is a
        // service, a bad file beside it only becomes a notice.
        for (const std::string &target : targets) {
            if (find_services({target}).addresses.empty())
                require_services(target, RunSnapshots::skipped);
        }
    }

    Overview read(const Focus &focus) override { return survey_.read(focus); }

private:
    Survey survey_;
};

std::unique_ptr<Feed> open_feed(const std::vector<std::string> &targets,
                                const std::optional<Window> &since) {
    const auto file = std::ranges::find_if(targets, is_file_target);
    if (file == targets.end())
        return std::make_unique<LiveFeed>(targets);
    const auto daemon = std::ranges::find_if_not(targets, is_file_target);
    if (daemon != targets.end())
        throw Error("{} is a file and {} is not; top replays files or follows daemons, not both",
                    *file, *daemon);
    return open_replay(targets, since);
}

void print_frames(Feed &feed, const Arrangement &arrangement, const Window &window,
                  const Pace &pace) {
    for (uint64_t shown = 0; shown < pace.frames && (shown == 0 || feed.advance()); shown++) {
        if (shown != 0 && !feed.is_replay())
            std::this_thread::sleep_for(std::chrono::microseconds(pace.interval_ns / microsecond));
        print(plain_frame(feed, arrangement, window));
    }
}

void interact(Terminal &terminal, View &view, const Pace &pace) {
    uint64_t shown = 1;
    uint64_t due_ns = saturating_add(os::monotonic_ns(), pace.interval_ns);
    Key key;
    while (view.press(key)) {
        if (const uint64_t now_ns = os::monotonic_ns(); view.wants_frames() && now_ns >= due_ns) {
            if (shown++ == pace.frames)
                return;
            view.next_frame();
            const uint64_t took_ns = os::monotonic_ns() - now_ns;
            due_ns =
                saturating_add(now_ns + took_ns, std::max(pace.interval_ns, rest_factor * took_ns));
        }
        Canvas canvas = terminal.blank_canvas();
        view.draw_screen(canvas);
        terminal.show(canvas);
        key = terminal.read_key(
            view.wants_frames() ? saturating_subtract(due_ns, os::monotonic_ns()) : never);
    }
}

struct Top {
    std::vector<std::string> targets;
    std::string interval = "1s";
    std::string frames;
    std::string since;
    Arrangement arrangement{"busy", false, 0, {}};

    Pace pace() const {
        Pace result{parse_duration(interval, "--interval")};
        if (result.interval_ns < millisecond)
            throw Error("--interval: {} is less than 1ms", excerpt(interval));
        if (!frames.empty())
            result.frames = parse_positive(frames, "--frames");
        return result;
    }

    Status run() const {
        const Pace chosen = pace();
        arrange(build_table({}), arrangement); // refuses a sort column that does not exist
        std::optional<Window> start;
        if (!since.empty())
            start = Window::parse(since, "--since");
        const std::unique_ptr<Feed> feed = open_feed(targets, start);
        Window window = start.value_or(Window::parse(usual_window, {}));
        if (feed->is_replay() && !window.is_all())
            window = latest_window();
        if (const std::unique_ptr<Terminal> terminal = Terminal::open()) {
            View view(*feed, arrangement, window);
            interact(*terminal, view, chosen);
        } else {
            print_frames(*feed, arrangement, window, chosen);
        }
        return success;
    }
};

} // namespace
} // namespace top

Command top_command() {
    const auto job = std::make_shared<top::Top>();
    return {"top",
            "Watch every service and what is stuck, live",
            {"latmet top", "latmet top --sort p99 exampled",
             "latmet top --since 2027-01-05T03:00 night.jsonl.gz"},
            {{"--interval", "DURATION", "the time between frames (default: 1s)", &job->interval},
             {"--frames", "N", "stop after N frames", &job->frames},
             {"--since", "WHEN", "the window (default: 1m), or where a replay starts", &job->since},
             {"--sort", "COLUMN", "largest first; or path, or first-seen (default: busy)",
              &job->arrangement.sort},
             {"--filter", "GLOB", "only rows whose path or last name matches",
              &job->arrangement.filters},
             {"--flat", "", "whole paths, and no tree", &job->arrangement.flat},
             {"TARGET", "",
              "a pid, a daemon's name or a publish directory (default: every daemon); or "
              "recordings to replay",
              &job->targets}},
            [job] { return job->run(); }};
}

} // namespace latmet::tool
