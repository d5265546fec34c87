#include "tool/view/report_text.hpp"

#include "format/numbers.hpp"
#include "stats/bounds.hpp"
#include "tool/base/fmt.hpp"
#include "tool/base/text.hpp"
#include "tool/view/open_calls.hpp"
#include "tool/view/slow_calls.hpp"
#include "tool/view/stacks.hpp"

#include <algorithm>

namespace latmet::tool {
namespace {

// The snapshot keeps more calls than a reader wants at once.
constexpr size_t most_calls_shown = 20;
constexpr size_t longest_calls_shown = 5;

std::string fitted(const Wording &line, const Screen &screen) {
    std::string out;
    for (const std::string &part : terminal_lines(line, screen.width))
        out += shortened(part, screen.width) + '\n';
    return out;
}

// A title and a list of entries, each a figure and a text. An empty section prints nothing.
class Section {
public:
    Section(std::string title, const Screen &screen) : title_(std::move(title)), screen_(screen) {}

    void add(const std::string &figure, const std::string &text, Style style = Style::plain) {
        const std::string line = right_aligned(figure, 10) + "  " + text;
        body_ += screen_.styled(shortened(line, screen_.width), style) + '\n';
        size_++;
    }

    // Adds an indented line under the last entry, unless the text is empty.
    void add_detail(const Wording &text) {
        body_ += text.empty() ? "" : fitted(std::string(14, ' ') + text, screen_);
    }

    size_t size() const { return size_; }

    // If fewer than `total` entries were added, the text ends with "and N more".
    std::string text(uint64_t total = 0) {
        if (total > size_)
            add("", fmt::format("and {} more", total - size_), Style::faint);
        if (body_.empty())
            return {};
        return '\n' + screen_.styled(shortened(title_ + ':', screen_.width), Style::heading) +
               '\n' + body_;
    }

private:
    std::string title_;
    const Screen &screen_;
    std::string body_;
    size_t size_ = 0;
};

// "exampled (pid 812 on web1)"
std::string describe(const Snapshot &snapshot) {
    const Source &source = snapshot.source;
    const std::string pid = source.pid != 0 ? fmt::format("pid {}", source.pid) : "";
    const std::string facts =
        joined({snapshot.sources != 1 ? counted(snapshot.sources, "source") : pid,
                source.host.empty() ? "" : "on " + printable(source.host)},
               " ");
    return printable(source.title()) + (facts.empty() ? "" : " (" + facts + ')');
}

using Filters = std::vector<std::string>;

std::string open_calls(const Snapshot &sum, const Filters &filters, const Screen &screen) {
    Section section("Still open", screen);
    StackGroups stacks(sum.open);
    for (const OpenCall &call : sum.open) {
        if (section.size() == most_calls_shown || !passes(filters, call.path))
            continue;
        section.add(readable_duration(call.age_ns), unmarked(worded_open(call)),
                    call.stuck ? Style::bad : Style::plain);
        section.add_detail(worded_trace(call.trace_id));
        section.add_detail(stacks.take_line(call.stack));
    }
    return section.text(count_open_calls(sum, filters).saturated());
}

std::string slowest_labels(const Snapshot &sum, const Filters &filters, const Screen &screen) {
    std::string out;
    for (const Timer &timer : sum.timers) {
        if (!passes(filters, timer.path))
            continue;
        Section section("Slowest in " + printable(timer.path), screen);
        // A single source has only as many as its settings asked for, so all of them are shown.
        for (const LabelledCall &call : timer.slowest) {
            if (sum.sources == 1 || section.size() < most_calls_shown)
                section.add(readable_duration(call.ns), printable(call.label));
        }
        out += section.text(timer.slowest.size());
    }
    return out;
}

void add_slow_call(Section &section, const SlowCalls &calls, const SlowCall &call) {
    section.add(readable_duration(call.ns),
                worded_time(call.began_ms, 0) + "  " + unmarked(worded_call_and_thread(call)));
    for (const BreakdownLine &line : calls.breakdown_of(call))
        section.add_detail(line.indented());
}

// The latest calls, and then those of the longest few that are not among them.
std::string slow_calls(const Snapshot &sum, const Filters &filters, const Screen &screen) {
    const SlowCalls calls(sum.slow_calls);
    std::vector<const SlowCall *> listed = calls.outermost(filters);
    Section latest("Slow calls, latest first", screen);
    std::set<const SlowCall *> shown;
    for (size_t i = 0; i < std::min(listed.size(), most_calls_shown); i++) {
        add_slow_call(latest, calls, *listed[i]);
        shown.insert(listed[i]);
    }
    std::ranges::stable_sort(listed, std::greater(), &SlowCall::ns);
    Section longest("Earlier slow calls, longest first", screen);
    for (size_t i = 0; i < std::min(listed.size(), longest_calls_shown); i++) {
        if (!shown.contains(listed[i]))
            add_slow_call(longest, calls, *listed[i]);
    }
    return latest.text(listed.size()) + longest.text();
}

std::string counters(const Snapshot &sum, const Filters &filters, const Screen &screen) {
    Section section("Counters", screen);
    for (const Counter &counter : sum.counters) {
        if (passes(filters, counter.path))
            section.add(std::to_string(counter.value), printable(counter.path));
    }
    return section.text();
}

std::string health(const Snapshot &sum, const Screen &screen) {
    Section section("Health", screen);
    for (const stats::HealthCount &count : stats::health_counts) {
        if (sum.health.*count.member != 0)
            section.add(std::to_string(sum.health.*count.member), count.key);
    }
    for (const stats::BoundWords &bound : stats::bound_words) {
        if (const uint64_t calls = sum.health.*bound.calls) {
            section.add(std::to_string(calls),
                        std::string("reached the bound on ") + bound.name + ':');
            section.add("", std::string(bound.effect) + ';');
            section.add("", stats::way_out_of(bound, sum.health));
        }
    }
    return section.text();
}

} // namespace

std::string report_heading(const Snapshot &sum, bool is_window, const Screen &screen) {
    const std::string time = written(format::UtcTime{sum.time_ms});
    std::string when = "at " + time;
    if (is_window && sum.window_ns != 0)
        when = fmt::format("in the {} up to {}{}", readable_duration(sum.window_ns), time,
                           worded_downtime(sum));
    else if (sum.window_ns != 0 && sum.sources == 1)
        when += ", after " + readable_duration(sum.window_ns);
    const std::string who = shortened(describe(sum), screen.width);
    const bool fits = width_of(who) + 1 + width_of(when) <= screen.width;
    return who + (fits ? ' ' : '\n') + shortened(when, screen.width) + '\n';
}

std::string report_alarms(const std::vector<Alarm> &alarms, const Screen &screen) {
    std::string out;
    for (size_t i = 0; i < std::min(alarms.size(), most_calls_shown); i++) {
        out += screen.styled(shortened(alarms[i].title(), screen.width), Style::bad) + '\n';
        for (const Wording &line : alarms[i].lines)
            out += fitted("  " + line, screen);
    }
    if (alarms.size() > most_calls_shown)
        out += fmt::format("and {} more\n", alarms.size() - most_calls_shown);
    return out;
}

std::string report_notices(const std::vector<Wording> &notices, const Screen &screen) {
    std::string out;
    for (const Wording &notice : notices)
        out += wrapped(unmarked(notice), screen.width) + '\n';
    return out;
}

std::string source_key(const Table &table, size_t first_column,
                       const std::vector<Snapshot> &sources, const Screen &screen) {
    Section section("Sources", screen);
    for (size_t i = first_column; i < table.columns.size(); i++)
        section.add(printable(table.columns[i].name), describe(sources[i - first_column]));
    return section.text();
}

std::string report_details(const Snapshot &sum, const Filters &filters, const Screen &screen) {
    return open_calls(sum, filters, screen) + slowest_labels(sum, filters, screen) +
           slow_calls(sum, filters, screen) + counters(sum, filters, screen) + health(sum, screen);
}

} // namespace latmet::tool
