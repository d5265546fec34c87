#include "os/time.hpp"
#include "settings/parser.hpp"
#include "settings/quantity.hpp"
#include "tool/base/command.hpp"
#include "tool/base/error.hpp"
#include "tool/base/output.hpp"
#include "tool/base/text.hpp"
#include "tool/input/times.hpp"
#include "tool/top/view.hpp"

#include <chrono>
#include <thread>

namespace latmet::tool {
namespace top {
namespace {

struct Pace {
    uint64_t interval_ns = 0;
    uint64_t frames = UINT64_MAX;
};

// However many daemons there are, the keys answer for most of the time.
constexpr uint64_t rest_for_each_ns = 4;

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
            due_ns = saturating_add(now_ns + took_ns,
                                    std::max(pace.interval_ns, rest_for_each_ns * took_ns));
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
        settings::Problem problem;
        if (!frames.empty() &&
            (!settings::parse_count(text_of(frames), UINT32_MAX, result.frames, problem) ||
             result.frames == 0))
            throw Error("--frames: {} is not a whole number of 1 or more", excerpt(frames));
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
