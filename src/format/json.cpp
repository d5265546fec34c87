#include "format/json.hpp"

#include "format/escape.hpp"
#include "format/numbers.hpp"

namespace latmet::format {
namespace {

// Any member but an object's first.
template <class Value>
void put(Output &out, Text key, const Value &value) {
    out << ",\"" << key << "\":" << value;
}

template <class Value>
void put_if(bool known, Output &out, Text key, const Value &value) {
    if (known)
        put(out, key, value);
    else
        put(out, key, "null");
}

void put_time(Output &out, Text key, int64_t unix_ms) {
    put(out, key, '"');
    out << UtcTime{unix_ms} << '"';
}

template <class Item>
void put_array(Output &out, Text key, Slice<const Item> items,
               void (*put_item)(Output &, const Item &)) {
    put(out, key, '[');
    for (const Item &item : items) {
        if (&item != items.data)
            out << ',';
        put_item(out, item);
    }
    out << ']';
}

void put_bucket(Output &out, const stats::Bucket &bucket) {
    out << Pair{bucket.lowest_ns, bucket.count};
}

void put_labelled_call(Output &out, const stats::LabelledCall &call) {
    out << "{\"label\":" << JsonString{call.label};
    put(out, "ns", Whole{call.ns});
    out << '}';
}

void put_percentile(Output &out, Text key, const stats::Timer &timer, unsigned thousandths) {
    const bool known = timer.totals.count != 0;
    put_if(known, out, key,
           Whole{known ? stats::percentile(timer.totals, timer.histogram, thousandths) : 0});
}

void put_timer(Output &out, const stats::Timer &timer) {
    const stats::Totals &totals = timer.totals;
    out << "{\"path\":" << JsonString{timer.path};
    put(out, "count", Whole{totals.count});
    put(out, "total_ns", Whole{totals.total_ns});
    put(out, "self_ns", Whole{totals.self_ns});
    put_if(totals.count != 0, out, "min_ns", Whole{totals.min_ns});
    put_if(totals.count != 0, out, "max_ns", Whole{totals.max_ns});
    put_if(totals.count != 0, out, "stddev_ns", Precise{totals.stddev_ns});
    put_percentile(out, "p50_ns", timer, 500);
    put_percentile(out, "p90_ns", timer, 900);
    put_percentile(out, "p99_ns", timer, 990);
    put_percentile(out, "p999_ns", timer, 999);
    put(out, "slow_count", Whole{totals.slow_count});
    put(out, "slow_ns", Whole{totals.slow_ns});
    put(out, "open_count", Whole{timer.open_count});
    put(out, "open_ns", Whole{timer.open_ns});
    put_if(timer.open_count != 0, out, "oldest_open_ns", Whole{timer.oldest_open_ns});
    put_array(out, "histogram", timer.histogram, put_bucket);
    put_array(out, "slowest", timer.slowest, put_labelled_call);
    out << '}';
}

void put_counter(Output &out, const stats::Counter &counter) {
    out << "{\"path\":" << JsonString{counter.path};
    put(out, "value", Whole{counter.value});
    out << '}';
}

template <class Call>
void begin_call(Output &out, const Call &call) {
    out << "{\"path\":" << JsonString{call.path};
    put_if(!call.label.empty(), out, "label", JsonString{call.label});
    put(out, "thread", Whole{call.thread});
}

void put_open_call(Output &out, const stats::OpenCall &call) {
    begin_call(out, call);
    put(out, "age_ns", Whole{call.age_ns});
    put(out, "stuck", Text(call.stuck ? "true" : "false"));
    out << '}';
}

void put_slow_call(Output &out, const stats::SlowCall &call) {
    begin_call(out, call);
    put(out, "ns", Whole{call.ns});
    put_time(out, "began", call.began_ms);
    out << '}';
}

void put_rule(Output &out, const stats::Rule &rule) {
    out << "{\"rule\":" << JsonString{rule.text};
    put(out, "layer", JsonString{rule.layer});
    out << '}';
}

void put_source(Output &out, const stats::Source &source) {
    out << ",\"source\":{\"name\":" << JsonString{source.name};
    put(out, "pid", Whole{source.pid});
    put(out, "host", JsonString{source.host});
    put(out, "run", JsonString{source.run});
    out << '}';
}

void put_health(Output &out, const stats::Health &health) {
    out << ",\"health\":{";
    for (const stats::HealthCount &count : stats::health_counts)
        out << '"' << count.key << "\":" << Whole{health.*count.member} << ',';
    out << "\"memory_bytes\":" << Whole{health.memory_bytes} << '}';
}

} // namespace

void write_json(Output &out, const stats::Snapshot &snapshot) {
    out << "{\"format\":\"latmet-snapshot\"";
    put(out, "version", Whole{stats::snapshot_version});
    put_time(out, "time", snapshot.time_ms);
    put(out, "uptime_ns", Whole{snapshot.uptime_ns});
    put_if(snapshot.period_ns != 0, out, "period_ns", Whole{snapshot.period_ns});
    put(out, "sources", Whole{snapshot.sources});
    put_if(!snapshot.clock.empty(), out, "clock", JsonString{snapshot.clock});
    put_source(out, snapshot.source);
    put_array(out, "timers", snapshot.timers, put_timer);
    put_array(out, "counters", snapshot.counters, put_counter);
    put_array(out, "open", snapshot.open, put_open_call);
    put_array(out, "slow_calls", snapshot.slow_calls, put_slow_call);
    put_array(out, "settings", snapshot.settings, put_rule);
    put_health(out, snapshot.health);
    out << "}\n";
}

} // namespace latmet::format
