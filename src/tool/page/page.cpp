#include "tool/page/page.hpp"

#include "tool/model/arithmetic.hpp"
#include "tool/view/states.hpp"

#include <algorithm>
#include <utility>

namespace latmet::tool::page {
namespace {

constexpr char page_template[] =
#include "page.html.inc"
    ;
constexpr std::string_view data_mark = "<!-- data -->";

// Gathers any number of windows into a bounded number of slots, for an export's plots. A window
// goes into the slot in which it ends. Slots start as long as the first window, and their length
// doubles whenever there are too many.
class Timeline {
public:
    // Windows may come in any order, and from any run.
    void add(Snapshot window) {
        const auto length_ms = static_cast<int64_t>(window.window_ns / millisecond);
        if (length_ms == 0)
            return;
        if (slots_.empty()) {
            slot_ms_ = length_ms;
            // Later windows then end near the middles of slots, so jitter moves none to a
            // neighbour.
            origin_ms_ = window.time_ms % slot_ms_ - slot_ms_ - slot_ms_ / 2;
        }
        Slot slot{std::max<int64_t>(window.time_ms - length_ms, 0), window.time_ms, {}};
        for (Timer &timer : window.timers) {
            timer.slowest.clear();
            if (timer.totals.count != 0)
                slot.calls.timers.push_back(std::move(timer));
        }
        merge(std::move(slot));
        while (slots_.size() > most_slots) {
            slot_ms_ *= 2;
            for (auto &old : std::exchange(slots_, {}))
                merge(std::move(old.second));
        }
    }

    bool reaches_back_to(int64_t time_ms) const {
        return !slots_.empty() && slots_.begin()->second.begin_ms <= time_ms;
    }

    Trend trend() const {
        Trend trend;
        for (const auto &[number, slot] : slots_) {
            const std::vector<Trend::Interval> &earlier = trend.intervals();
            const bool adjoins =
                !earlier.empty() && slot.begin_ms <= earlier.back().end_ms + slack_ms;
            trend.add({adjoins ? earlier.back().end_ms : slot.begin_ms, slot.end_ms}, slot.calls);
        }
        return trend;
    }

private:
    static constexpr size_t most_slots = 320; // about one for each two pixels of a plot
    // A window's length and its end come from different clocks, so neighbours do not quite meet.
    static constexpr int64_t slack_ms = 5;

    struct Slot {
        int64_t begin_ms = 0;
        int64_t end_ms = 0;
        Snapshot calls; // only the timers that finished a call
    };

    void merge(Slot added) {
        const int64_t number = (added.end_ms - origin_ms_) / slot_ms_;
        if (!slots_.contains(number)) {
            slots_.emplace(number, std::move(added));
            return;
        }
        Slot &slot = slots_.at(number);
        slot = {std::min(slot.begin_ms, added.begin_ms), std::max(slot.end_ms, added.end_ms),
                tool::add({std::move(slot.calls), std::move(added.calls)})};
    }

    std::map<int64_t, Slot> slots_;
    int64_t origin_ms_ = 0;
    int64_t slot_ms_ = 0;
};

} // namespace

std::string html_with(const std::string &data_json) {
    std::string element = R"(<script id="data" type="application/json">)";
    // Only a < could end the script element. In JSON it occurs only inside strings, where it can be
    // escaped.
    for (const char byte : data_json) {
        if (byte == '<')
            element += "\\u003c";
        else
            element += byte;
    }
    std::string html = page_template;
    return html.replace(html.find(data_mark), data_mark.size(), element + "</script>");
}

std::string exported(const std::vector<std::string> &targets, const Range &range) {
    Timeline timeline;
    // A run's first snapshot holds all that came before it, so it is plotted only if the run began
    // during the recording.
    const auto take = [&](const Snapshot *earlier, const Snapshot &later) {
        if (earlier != nullptr)
            timeline.add(subtract(later, *earlier));
        else if (timeline.reaches_back_to(later.run_began_ms))
            timeline.add(later);
    };
    const std::vector<Snapshot> sources = load(targets, range, take);
    ServiceView view;
    view.totals = view.window = add(sources);
    view.is_window = !range.since.empty();
    view.trend = timeline.trend();
    view.summary.service = view.window.source.title();
    view.summary.processes = view.window.sources;
    view.summary.alarms = alarms_of(targets, sources);
    view.complete();
    Overview overview;
    overview.time_ms = view.window.time_ms;
    overview.view = std::move(view);
    return html_with(data_json(overview, nullptr));
}

} // namespace latmet::tool::page
