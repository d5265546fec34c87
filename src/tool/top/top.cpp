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

void print_frames(Feed &feed, View &view, const Pace &pace) {
    for (uint64_t shown = 0; shown < pace.frames; shown++) {
        if (shown != 0 && !feed.is_replay())
            std::this_thread::sleep_for(std::chrono::microseconds(pace.interval_ns / microsecond));
        std::optional<Frame> frame = feed.next();
        if (!frame)
            return;
        view.show(std::move(*frame));
        print(view.plain_frame());
    }
}

void interact(Terminal &terminal, Feed &feed, View &view, const Pace &pace) {
    uint64_t shown = 0;
    uint64_t due_ns = 0;
    Key key;
    while (view.press(key)) {
        if (view.wants_frames() && os::monotonic_ns() >= due_ns) {
            if (shown++ == pace.frames)
                return;
            if (std::optional<Frame> frame = feed.next())
                view.show(std::move(*frame));
            else
                view.note_the_end();
            due_ns = saturating_add(os::monotonic_ns(), pace.interval_ns);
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
        View view(arrangement);
        const std::unique_ptr<Feed> feed = open_feed(targets);
        if (const std::unique_ptr<Terminal> terminal = Terminal::open())
            interact(*terminal, *feed, view, chosen);
        else
            print_frames(*feed, view, chosen);
        return success;
    }
};

} // namespace
} // namespace top

Command top_command() {
    const auto job = std::make_shared<top::Top>();
    return {"top",
            "Watch the latest window and the stuck calls, live",
            {"latmet top", "latmet top --sort p99 exampled", "latmet top night.jsonl.gz"},
            {{"--interval", "DURATION", "the time between frames (default: 1s)", &job->interval},
             {"--frames", "N", "stop after N frames", &job->frames},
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
