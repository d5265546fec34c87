// Writes the page's data. web/data.d.ts describes each key.
#include "tool/page/page.hpp"

#include "tool/page/json.hpp"
#include "tool/page/rows.hpp"
#include "tool/table/write.hpp"
#include "tool/view/slow_calls.hpp"
#include "tool/view/stacks.hpp"

#include <algorithm>

namespace latmet::tool::page {
namespace {

constexpr size_t most_alarms = 12;
constexpr size_t most_services = 1000;
// The most items in each list of a served page.
constexpr size_t most_items = 128;
// The rows with most self time have a colour each, and the rest share one.
constexpr size_t coloured_rows = 5;

std::string figures_members(const Figures &figures) {
    return fmt::format(R"("row":{},"rate":{},"p99":{},)"
                       R"("error_ratio":{},"percentile_error":{},"window":{},"stuck":{})",
                       json(worded_path(figures.row)), json(figures.rate.number),
                       json(figures.p99.number), json(figures.error_ratio.number),
                       json(figures.percentile_error.number),
                       json(figures.window_ns != 0 ? readable_duration(figures.window_ns) : "-"),
                       json(figures.stuck));
}

std::string summary_json(const Summary &summary) {
    return fmt::format(R"({{"service":{},"state":{},"since":{},"lately":{},"processes":{},{}}})",
                       json(summary.service), json(summary.state), json(summary.since),
                       json(summary.lately), summary.processes, figures_members(summary.figures));
}

std::string process_json(const ProcessSummary &process) {
    return fmt::format(R"({{"pid":{},"state":{},"since":{},"uptime":{},{}}})", process.pid,
                       json(process.state), json(process.since), process.uptime_ns,
                       figures_members(process.figures));
}

std::string alarm_json(const std::pair<const Summary *, const Alarm *> &entry) {
    const auto [summary, alarm] = entry;
    return fmt::format(
        R"({{"key":{},"service":{},"kind":{},"is_current":{},"headline":{},"lines":{}}})",
        json(summary->service + ' ' + alarm->key), json(summary->service), json(alarm->kind),
        alarm->is_current, json(alarm->headline), json_strings(alarm->lines));
}

std::string mark_json(const Mark &mark) {
    return fmt::format(R"({{"kind":{},"begin_ms":{},"end_ms":{},"text":{}}})", json(mark.kind),
                       mark.begin_ms, mark.end_ms, json(mark.text));
}

// Writes one service's View. `choices` is null for an export.
class ViewWriter {
public:
    ViewWriter(const ServiceView &view, const Choices *choices, int64_t now_ms)
        : view_(view), choices_(choices), now_ms_(now_ms), rows_(view),
          filters_(filters_for(choices != nullptr ? choices->filter : "")),
          most_(choices != nullptr ? most_items : SIZE_MAX) {}

    std::string whole() const {
        const auto interval_json = [](const Trend::Interval &interval) {
            return fmt::format("[{},{}]", interval.begin_ms, interval.end_ms);
        };
        return fmt::format(
            R"({{"summary":{},"facts":{},"columns":{},"row_count":{},"boxes":{},{},"details":{},)"
            R"("intervals":{},"self_times":{},"processes":{},"open_calls":{},"slow_calls":{},)"
            R"("counters":{},"marks":{}}})",
            summary_json(view_.summary), facts(), rows_.columns_json(), view_.table.rows.size(),
            rows_.boxes_json(choices_),
            choices_ != nullptr ? R"("listing":)" + rows_.listing_json(*choices_)
                                : R"("rows":)" + rows_.all_json(),
            details(), json_array(view_.trend.intervals(), interval_json), self_times(),
            json_listed(view_.processes, process_json, most_), open_calls(), slow_calls(),
            counters(), json_array(view_.marks, mark_json));
    }

private:
    std::string facts() const {
        const Snapshot &window = view_.window;
        const uint64_t processes = view_.summary.processes;
        const std::string end = worded_time(window.time_ms, 0);
        const std::string length = readable_duration(window.window_ns);
        std::vector<Wording> facts;
        if (window.window_ns == 0)
            facts.push_back("at " + end);
        else
            facts.push_back(view_.is_window
                                ? fmt::format("in the {} up to {}", length, end)
                                : fmt::format("{} since the start, at {}", length, end));
        facts.insert(facts.end(), view_.remarks.begin(), view_.remarks.end());
        if (processes > 1)
            facts.push_back(fmt::format("{} {}", processes,
                                        view_.summary.state.empty() ? "sources" : "processes"));
        else if (window.source.pid != 0)
            facts.push_back(fmt::format("pid {}", window.source.pid));
        if (!window.source.host.empty())
            facts.push_back(worded_name(window.source.host));
        return json_strings(facts);
    }

    // The first entry is the selected row, or else the timed row with the most time. A served page
    // gets only that one, and an export gets every row.
    std::string details() const {
        const std::vector<Row> &rows = view_.table.rows;
        const size_t total = view_.table.column("total");
        const auto first = std::ranges::max_element(rows, {}, [&](const Row &row) {
            return std::tuple(choices_ != nullptr && row.path == choices_->row,
                              row.timer != no_index, row.cells[total].number);
        });
        std::vector<const Row *> shown;
        if (first != rows.end())
            shown.push_back(&*first);
        for (auto row = rows.begin(); choices_ == nullptr && row != rows.end(); ++row) {
            if (row != first)
                shown.push_back(&*row);
        }
        std::unordered_map<std::string_view, const Timer *> labelled;
        for (const Timer &timer : view_.totals.timers) {
            if (!timer.slowest.empty())
                labelled.emplace(timer.path, &timer);
        }
        return json_array(shown, [&](const Row *row) {
            static const Timer none;
            const auto lifetime = labelled.find(row->path);
            return detail(*row, row->timer != no_index ? view_.window.timers[row->timer] : none,
                          lifetime != labelled.end() ? *lifetime->second : none);
        });
    }

    std::string detail(const Row &row, const Timer &window, const Timer &lifetime) const {
        const auto bucket_json = [](const stats::Bucket &bucket) {
            return fmt::format("[{},{}]", bucket.lowest_ns, bucket.count);
        };
        const auto label_json = [](const LabelledCall &call) {
            return fmt::format("[{},{}]", json(call.label), call.ns);
        };
        const auto sample_json = [](const Trend::Sample &sample) {
            return fmt::format("[{},{:.0f},{:.0f},{:.0f},{:.0f}]", sample.interval, sample.count,
                               sample.p50_ns, sample.p90_ns, sample.p99_ns);
        };
        return fmt::format(R"({{"path":{},"is_rough":{},"cells":{},)"
                           R"("histogram":{},"slowest":{},"samples":{}}})",
                           json(row.path), window.percentile_error > stats::usual_percentile_error,
                           rows_.cells_json(row), json_array(window.histogram, bucket_json),
                           json_array(lifetime.slowest, label_json, most_),
                           json_array(view_.trend.samples_of(row.path), sample_json));
    }

    std::string self_times() const {
        // Each row's self time is negated, so that the largest sorts first and equals sort by name.
        std::vector<std::pair<double, std::string_view>> ranked;
        for (const auto &[path, samples] : view_.trend.rows()) {
            double sum = 0;
            for (const Trend::Sample &sample : samples)
                sum += sample.self_ns;
            if (sum > 0)
                ranked.emplace_back(-sum, path);
        }
        std::ranges::sort(ranked);
        std::vector<std::pair<Wording, std::vector<double>>> series;
        for (size_t i = 0; i < ranked.size(); i++) {
            if (i <= coloured_rows)
                series.emplace_back(i < coloured_rows ? worded_path(ranked[i].second)
                                                      : fmt::format("{} more", ranked.size() - i),
                                    view_.trend.intervals().size());
            for (const Trend::Sample &sample : view_.trend.samples_of(ranked[i].second))
                series.back().second[sample.interval] += sample.self_ns;
        }
        return json_array(series, [](const auto &each) {
            return fmt::format(R"({{"name":{},"ns":{}}})", json(each.first),
                               json_array(each.second, [](double ns) { return json(ns); }));
        });
    }

    std::string open_calls() const {
        std::map<std::string, size_t> seen;
        StackGroups stacks(view_.totals.open);
        const auto call_json = [&](const OpenCall &call) {
            const std::string key = fmt::format("{} {}", call.thread, call.path);
            const Wording stack = stacks.take_line(call.stack);
            return fmt::format(R"({{"key":{},"text":{},"age":{},"stuck":{}{}}})",
                               json(fmt::format("{} {}", key, seen[key]++)),
                               json(worded_open(call)), call.age_ns, call.stuck,
                               stack.empty() ? "" : R"(,"stack":)" + json(stack));
        };
        return json_listed(view_.totals.open, call_json, most_);
    }

    std::string slow_calls() const {
        const SlowCalls calls(view_.totals.slow_calls);
        const auto line_json = [](const BreakdownLine &line) {
            return fmt::format(R"({{"indent":{},"figure":{},"text":{},"share":{}}})", line.indent,
                               json(line.figure), json(line.text), json(line.share));
        };
        const auto call_json = [&](const SlowCall *call) {
            std::vector<BreakdownLine> lines;
            if (choices_ == nullptr || choices_->call == key_of(*call)) {
                lines = calls.breakdown_of(*call);
                lines.insert(lines.begin(),
                             {0, "", "on " + worded_thread(call->thread, call->thread_name)});
            }
            return fmt::format(R"({{"key":{},"text":{},"ns":{},"began":{},"story":{}}})",
                               json(key_of(*call)), json(worded_call(*call)), call->ns,
                               json(worded_time(call->began_ms, now_ms_)),
                               json_array(lines, line_json));
        };
        return json_listed(calls.outermost(), call_json, most_);
    }

    // If there are more counters than a served page shows, the filter applies to them too, so that
    // the reader can reach any of them.
    std::string counters() const {
        std::vector<const Counter *> counters;
        for (const Counter &counter : view_.window.counters) {
            if (view_.window.counters.size() <= most_ || passes(filters_, counter.path))
                counters.push_back(&counter);
        }
        const auto counter_json = [](const Counter *counter) {
            return fmt::format(R"({{"path":{},"value":"{}"}})", json(counter->path),
                               counter->value);
        };
        return json_listed(counters, counter_json, most_);
    }

    const ServiceView &view_;
    const Choices *choices_;
    int64_t now_ms_;
    Rows rows_;
    std::vector<std::string> filters_;
    size_t most_;
};

} // namespace

std::string data_json(const Overview &overview, const Choices *choices, uint64_t refresh_ms) {
    const std::optional<ServiceView> &view = overview.view;
    return fmt::format(
        R"({{"refresh_ms":{},"time_ms":{},"windows":{},"notices":{},"alarms":{},"services":{},)"
        R"("view":{}}})",
        refresh_ms, overview.time_ms, json_strings(offered_windows()),
        json_strings(overview.all_notices(), most_alarms),
        json_listed(overview.alarms(), alarm_json, most_alarms),
        json_listed(overview.services, summary_json, view ? 0 : most_services),
        view ? ViewWriter(*view, choices, overview.now_ms).whole() : "null");
}

} // namespace latmet::tool::page
