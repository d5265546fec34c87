// Writes the page's data. web/data.d.ts describes each key.
#include "tool/page/page.hpp"

#include "tool/page/json.hpp"
#include "tool/page/rows.hpp"
#include "tool/table/write.hpp"
#include "tool/view/slow_calls.hpp"
#include "tool/view/stacks.hpp"

#include <algorithm>
#include <utility>

namespace latmet::tool::page {
namespace {

// A served page is sent this many items of a list, until the reader expands the list.
constexpr size_t usual_alarms = 12;
constexpr size_t usual_services = 1000;
constexpr size_t usual_items = 128;
// The rows with most self time have a colour each, and the rest share one.
constexpr size_t coloured_rows = 5;

size_t most_of(const Choices *choices, std::string_view list, size_t usual = usual_items) {
    return choices != nullptr ? choices->most_of(list, usual) : SIZE_MAX;
}

// A p99 that may be more than 1% out is shown with its possible error.
std::string p99_text(const Figures &figures) {
    const double error = figures.percentile_error.number;
    std::string p99 = readable(figures.p99, Unit::duration);
    if (!figures.p99.has_number() || !figures.percentile_error.has_number())
        return p99;
    return error < 1 ? fmt::format("{} ±{:.0f}%", p99, 100 * error) : p99 + " ±?";
}

std::string figures_members(const Figures &figures) {
    return fmt::format(R"("row":{},"rate":{},"p99":{},)"
                       R"("error_ratio":{},"has_failed":{},"window":{},"stuck":{})",
                       json(worded_path(figures.row)), json(readable(figures.rate, Unit::number)),
                       json(p99_text(figures)), json(figures.error_ratio_text()),
                       figures.error_ratio.number > 0,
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

// Writes one service's View. `choices` is null for a whole page.
class ViewWriter {
public:
    ViewWriter(const ServiceView &view, const Choices *choices, int64_t now_ms)
        : view_(view), choices_(choices), now_ms_(now_ms), rows_(view),
          filters_(filters_for(choices != nullptr ? choices->filter : "")) {}

    void write(format::Output &out) const {
        const auto interval_json = [](const Trend::Interval &interval) {
            return fmt::format("[{},{}]", interval.begin_ms, interval.end_ms);
        };
        out << text_of(fmt::format(
            R"({{"summary":{},"facts":{},"columns":{},"row_count":{},"boxes":{},{},)"
            R"("intervals":{},"self_times":{},"processes":{},"open_calls":{},"slow_calls":{},)"
            R"("counters":{},"marks":{},"details":[)",
            summary_json(view_.summary), facts(), rows_.columns_json(), view_.table.rows.size(),
            rows_.boxes_json(choices_),
            choices_ != nullptr ? R"("listing":)" + rows_.listing_json(*choices_)
                                : R"("rows":)" + rows_.all_json(),
            json_array(view_.trend.intervals(), interval_json), self_times(),
            json_listed(view_.processes, process_json, most_of(choices_, "processes")),
            open_calls(), slow_calls(), counters(), json_array(view_.marks, mark_json)));
        write_details(out);
        out << "]}";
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
            facts.push_back(
                view_.is_window
                    ? fmt::format("in the {} up to {}{}", length, end, worded_downtime(window))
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

    // A served page gets only the first of these rows, and a whole page gets them all.
    std::vector<const Row *> detailed_rows() const {
        const size_t total = view_.table.column("total");
        std::vector<std::pair<std::tuple<bool, bool, bool, double>, const Row *>> ranked;
        for (const Row &row : view_.table.rows) {
            const bool is_selected = choices_ != nullptr && row.path == choices_->row;
            ranked.push_back({{is_selected, passes(filters_, row.path), row.timer != no_index,
                               std::fmax(row.cells[total].number, 0)},
                              &row});
        }
        std::ranges::stable_sort(ranked,
                                 [](const auto &a, const auto &b) { return a.first > b.first; });
        std::vector<const Row *> rows;
        for (size_t i = 0; i < ranked.size() && (i == 0 || choices_ == nullptr); i++)
            rows.push_back(ranked[i].second);
        return rows;
    }

    // The details of every row can take tens of megabytes, so they are not gathered in memory.
    void write_details(format::Output &out) const {
        std::unordered_map<std::string_view, const Timer *> labelled;
        for (const Timer &timer : view_.totals.timers) {
            if (!timer.slowest.empty())
                labelled.emplace(timer.path, &timer);
        }
        const char *separator = "";
        for (const Row *row : detailed_rows()) {
            static const Timer none;
            const auto lifetime = labelled.find(row->path);
            const Timer &window = row->timer != no_index ? view_.window.timers[row->timer] : none;
            out << std::exchange(separator, ",")
                << text_of(
                       detail(*row, window, lifetime != labelled.end() ? *lifetime->second : none));
        }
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
        return fmt::format(R"({{"path":{},"is_timed":{},"is_rough":{},"cells":{},)"
                           R"("histogram":{},"slowest":{},"samples":{}}})",
                           json(row.path), row.timer != no_index,
                           window.percentile_error > stats::usual_percentile_error,
                           rows_.cells_json(row), json_array(window.histogram, bucket_json),
                           json_listed(lifetime.slowest, label_json, most_of(choices_, "slowest")),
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
            return fmt::format(
                R"({{"name":{},"ns":{}}})", json(each.first),
                json_array(each.second, [](double ns) { return json(std::round(ns)); }));
        });
    }

    std::string open_calls() const {
        std::map<std::string, size_t> seen;
        StackGroups stacks(view_.totals.open);
        std::map<Stack, Wording> stack_lines;
        const auto call_json = [&](const OpenCall *call) {
            const std::string key = fmt::format("{} {}", call->thread, call->path);
            const Wording &stack =
                stack_lines.emplace(call->stack, stacks.take_line(call->stack)).first->second;
            return fmt::format(
                R"({{"key":{},"path":{},"text":{},"age":{},"stuck":{},"trace":{},"stack":{}}})",
                json(fmt::format("{} {}", key, seen[key]++)), json(call->path),
                json(worded_open(*call)), call->age_ns, call->stuck,
                json(worded_trace(call->trace_id)), json(stack));
        };
        return json_listed(filtered(view_.totals.open), call_json, most_of(choices_, "open_calls"));
    }

    std::string slow_calls() const {
        const SlowCalls calls(view_.totals.slow_calls);
        const auto line_json = [](const BreakdownLine &line) {
            return fmt::format(R"({{"indent":{},"figure":{},"text":{},"share":{}}})", line.indent,
                               json(line.figure), json(line.text), json(line.share));
        };
        const auto call_json = [&](const SlowCall *call) {
            // Every call brings its breakdown, since the daemon may have dropped the call by the
            // time that the reader opens it.
            std::vector<BreakdownLine> lines = calls.breakdown_of(*call);
            lines.insert(lines.begin(),
                         {0, "", "on " + worded_thread(call->thread, call->thread_name)});
            return fmt::format(R"({{"key":{},"text":{},"ns":{},"began":{},"paths":{},"story":{}}})",
                               json(key_of(*call)), json(worded_call(*call)), call->ns,
                               json(worded_time(call->began_ms, now_ms_)),
                               json_strings(calls.paths_within(*call)),
                               json_array(lines, line_json));
        };
        return json_listed(calls.outermost(filters_), call_json, most_of(choices_, "slow_calls"));
    }

    std::string counters() const {
        const auto counter_json = [](const Counter *counter) {
            return fmt::format(R"({{"path":{},"value":"{}"}})", json(counter->path),
                               counter->value);
        };
        return json_listed(filtered(view_.window.counters), counter_json,
                           most_of(choices_, "counters"));
    }

    template <class Item>
    std::vector<const Item *> filtered(const std::vector<Item> &items) const {
        std::vector<const Item *> kept;
        for (const Item &item : items) {
            if (passes(filters_, item.path))
                kept.push_back(&item);
        }
        return kept;
    }

    const ServiceView &view_;
    const Choices *choices_;
    int64_t now_ms_;
    Rows rows_;
    std::vector<std::string> filters_;
};

} // namespace

void write_data(format::Output &out, const Overview &overview, const Choices *choices,
                uint64_t refresh_ms) {
    const std::optional<ServiceView> &view = overview.view;
    const auto notice_json = [](const Wording &notice) { return json(notice); };
    out << text_of(fmt::format(
        R"({{"refresh_ms":{},"time_ms":{},"is_whole":{},"windows":{},"notices":{},"alarms":{},)"
        R"("services":{},"view":)",
        refresh_ms, overview.time_ms, choices == nullptr, json_strings(offered_windows()),
        json_listed(overview.all_notices(), notice_json, most_of(choices, "notices", usual_alarms)),
        json_listed(overview.alarms(), alarm_json, most_of(choices, "alarms", usual_alarms)),
        json_listed(overview.services, summary_json,
                    view ? 0 : most_of(choices, "services", usual_services))));
    if (view)
        ViewWriter(*view, choices, overview.now_ms).write(out);
    else
        out << "null";
    out << '}';
}

std::string data_json(const Overview &overview, const Choices *choices, uint64_t refresh_ms) {
    StringOutput out;
    write_data(out, overview, choices, refresh_ms);
    return out.take();
}

} // namespace latmet::tool::page
