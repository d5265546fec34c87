#include "tool/model/snapshot.hpp"

#include "format/json.hpp"
#include "tool/base/text.hpp"

namespace latmet::tool {

std::string Source::key() const {
    return run + '\0' + std::to_string(pid) + '\0' + host + '\0' + name;
}

std::string Source::title() const {
    if (!name.empty())
        return name;
    return is_merged() ? "merged" : "unnamed";
}

SnapshotView::SnapshotView(const Snapshot &snapshot) {
    for (const Timer &timer : snapshot.timers) {
        std::vector<stats::LabelledCall> &slowest = slowest_.emplace_back();
        for (const LabelledCall &call : timer.slowest)
            slowest.push_back({text_of(call.label), call.ns});
        timers_.push_back({text_of(timer.path), timer.totals, timer.open_count, timer.open_ns,
                           timer.oldest_open_ns, slice_of(timer.histogram), slice_of(slowest)});
    }
    for (const Counter &counter : snapshot.counters)
        counters_.push_back({text_of(counter.path), counter.value});
    for (const OpenCall &call : snapshot.open)
        open_.push_back(
            {text_of(call.path), text_of(call.label), call.thread, call.age_ns, call.stuck});
    for (const SlowCall &call : snapshot.slow_calls)
        slow_calls_.push_back(
            {text_of(call.path), text_of(call.label), call.thread, call.ns, call.began_ms});
    for (const Rule &rule : snapshot.settings)
        settings_.push_back({text_of(rule.text), text_of(rule.layer)});

    const Source &source = snapshot.source;
    view_.time_ms = snapshot.time_ms;
    view_.uptime_ns = snapshot.uptime_ns;
    view_.period_ns = snapshot.period_ns;
    view_.sources = snapshot.sources;
    view_.clock = text_of(snapshot.clock);
    view_.source = {text_of(source.name), source.pid, text_of(source.host), text_of(source.run)};
    view_.timers = slice_of(timers_);
    view_.counters = slice_of(counters_);
    view_.open = slice_of(open_);
    view_.slow_calls = slice_of(slow_calls_);
    view_.settings = slice_of(settings_);
    view_.health = snapshot.health;
}

std::string to_json(const Snapshot &snapshot) {
    StringOutput out;
    format::write_json(out, SnapshotView(snapshot).get());
    return out.take();
}

} // namespace latmet::tool
