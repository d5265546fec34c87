#include "tool/page/page.hpp"

#include "tool/model/arithmetic.hpp"
#include "tool/page/timeline.hpp"
#include "tool/view/findings.hpp"

#include <utility>

namespace latmet::tool::page {
namespace {

constexpr char page_template[] =
#include "page.html.inc"
    ;
constexpr std::string_view data_mark = "<!-- data -->";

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

std::string exported(const std::vector<std::string> &targets, const Range &given) {
    const Range range = given.is_set() ? given : range_of_trouble(targets);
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
    view.trend = timeline.finish();
    view.summary.service = view.window.source.title();
    view.summary.processes = view.window.sources;
    Findings findings = findings_of(targets, range, sources, Reach::epoch);
    view.summary.alarms = std::move(findings.alarms);
    view.marks = std::move(findings.marks);
    view.complete();
    Overview overview;
    overview.time_ms = view.window.time_ms;
    overview.view = std::move(view);
    return html_with(data_json(overview, nullptr));
}

} // namespace latmet::tool::page
