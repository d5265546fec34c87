#include "tool/serve/protobuf.hpp"

#include "format/escape.hpp"
#include "stats/call_ranks.hpp"
#include "tool/base/text.hpp"

#include <cmath>
#include <protozero/pbf_builder.hpp>
#include <utility>

namespace latmet::tool {
namespace {

using format::Label;
using format::Labels;
using protozero::pbf_builder;

// The messages of Prometheus's metrics.proto, and the numbers of their fields.
enum class MetricFamily : uint32_t { name = 1, help = 2, type = 3, metric = 4 };
enum class Metric : uint32_t { label = 1, gauge = 2, counter = 3, histogram = 7 };
enum class LabelPair : uint32_t { name = 1, value = 2 };
enum class GaugeOrCounter : uint32_t { value = 1 };
enum class Histogram : uint32_t {
    sample_count = 1,
    sample_sum = 2,
    bucket = 3,
    schema = 5,
    zero_threshold = 6,
    zero_count = 7,
    positive_span = 12,
    positive_delta = 13
};
enum class Bucket : uint32_t { cumulative_count = 1, upper_bound = 2, exemplar = 3 };
enum class Exemplar : uint32_t { label = 1, value = 2, timestamp = 3 };
enum class Timestamp : uint32_t { seconds = 1, nanos = 2 };
enum class BucketSpan : uint32_t { offset = 1, length = 2 };
enum MetricType : int32_t { counter_type = 0, gauge_type = 1, histogram_type = 4 };

// Schema 5 has 32 buckets to each power of two, each 2.2% wide. With 16, their 4.4% added to the
// 0.8% of latmet's own buckets could put a percentile more than 5% out.
constexpr int schema = 5;

// Only protobuf needs this family. In the text format such calls are in the bucket +Inf.
constexpr format::Family unbucketed_calls{
    "unbucketed_calls", "gauge",
    "Calls that latmet_duration_seconds lacks, as they have no bucket."};

double seconds_of(double ns) {
    return ns / static_cast<double>(second);
}

// Escapes the value as the text format does, and unescapes it as a scraper would. So a name with
// invalid UTF-8 gives the same series in both formats.
std::string label_value(Text text) {
    const std::string quoted = written(format::LabelValue{text});
    std::string value;
    for (size_t i = 1; i + 1 < quoted.size(); i++) {
        const bool is_escape = quoted[i] == '\\';
        const char byte = quoted[is_escape ? ++i : i];
        value += is_escape && byte == 'n' ? '\n' : byte;
    }
    return value;
}

void add_labels(pbf_builder<Metric> &metric, Labels labels, Label row) {
    const auto add = [&](Label label) {
        if (label.key.empty())
            return;
        pbf_builder<LabelPair> pair(metric, Metric::label);
        pair.add_string(LabelPair::name, label.key.data, label.key.size);
        pair.add_string(LabelPair::value, label_value(label.value));
    };
    for (const Label &label : labels)
        add(label);
    add(row);
}

// The ID comes from a file, and a label that Prometheus refuses would cost the whole scrape.
bool is_usable(const stats::Exemplar &exemplar) {
    const std::string_view id = view_of(exemplar.trace_id);
    return id.size() == 32 && id.find_first_not_of("0123456789abcdef") == std::string_view::npos &&
           exemplar.began_ms > 0;
}

void add_exemplar(pbf_builder<Bucket> &bucket, const stats::Exemplar &exemplar) {
    pbf_builder<Exemplar> message(bucket, Bucket::exemplar);
    {
        pbf_builder<LabelPair> pair(message, Exemplar::label);
        pair.add_string(LabelPair::name, "trace_id");
        pair.add_string(LabelPair::value, exemplar.trace_id.data, exemplar.trace_id.size);
    }
    message.add_double(Exemplar::value, seconds_of(static_cast<double>(exemplar.ns)));
    const int64_t ended_ms = stats::ended_ms(exemplar);
    pbf_builder<Timestamp> time(message, Exemplar::timestamp);
    time.add_int64(Timestamp::seconds, ended_ms / 1000);
    time.add_int32(Timestamp::nanos, static_cast<int32_t>(ended_ms % 1000 * 1000000));
}

// These are for a scraper that uses protobuf but does not keep native histograms. They also carry
// the exemplar, since that is where Prometheus 2 looks for a native histogram's.
void add_classic_buckets(pbf_builder<Histogram> &message, const stats::Timer &timer,
                         uint64_t count) {
    bool has_exemplar = is_usable(timer.exemplar);
    const auto add = [&](uint64_t bound_ns, uint64_t calls) {
        pbf_builder<Bucket> bucket(message, Histogram::bucket);
        bucket.add_uint64(Bucket::cumulative_count, calls);
        bucket.add_double(Bucket::upper_bound,
                          bound_ns != never ? seconds_of(static_cast<double>(bound_ns)) : HUGE_VAL);
        if (timer.exemplar.ns <= bound_ns && std::exchange(has_exemplar, false))
            add_exemplar(bucket, timer.exemplar);
    };
    format::for_each_classic_bucket(timer.histogram, add);
    // A scraper makes the bucket +Inf itself, unless it is given.
    if (has_exemplar)
        add(never, count);
}

struct NativeBucket {
    int32_t index; // its upper bound is 2 ^ (index / 2 ^ schema) seconds
    uint64_t count;
};

// Calls of 0 ns are left out, since they go in the zero bucket.
std::vector<NativeBucket> native_buckets(stats::Histogram histogram) {
    std::vector<NativeBucket> buckets;
    for (const stats::Bucket &bucket : histogram) {
        if (bucket.lowest_ns == 0)
            continue;
        const double seconds = seconds_of(static_cast<double>(stats::middle_of(bucket.lowest_ns)));
        const auto index = static_cast<int32_t>(std::ceil(std::log2(seconds) * (1 << schema)));
        if (buckets.empty() || buckets.back().index != index)
            buckets.push_back({index, 0});
        buckets.back().count = saturating_add(buckets.back().count, bucket.count);
    }
    return buckets;
}

void add_native_buckets(pbf_builder<Histogram> &message, stats::Histogram histogram) {
    message.add_sint32(Histogram::schema, schema);
    // Having a zero threshold also marks a histogram as native when it has no calls.
    message.add_double(Histogram::zero_threshold, seconds_of(0.5));
    if (!histogram.empty() && histogram[0].lowest_ns == 0)
        message.add_uint64(Histogram::zero_count, histogram[0].count);

    const std::vector<NativeBucket> buckets = native_buckets(histogram);
    int32_t after_last_span = 0;
    for (size_t first = 0, last = 0; first < buckets.size(); first = ++last) {
        while (last + 1 < buckets.size() && buckets[last + 1].index == buckets[last].index + 1)
            last++;
        pbf_builder<BucketSpan> span(message, Histogram::positive_span);
        span.add_sint32(BucketSpan::offset, buckets[first].index - after_last_span);
        span.add_uint32(BucketSpan::length, static_cast<uint32_t>(last - first + 1));
        after_last_span = buckets[last].index + 1;
    }
    protozero::packed_field_sint64 deltas(message,
                                          static_cast<uint32_t>(Histogram::positive_delta));
    uint64_t previous = 0;
    for (const NativeBucket &bucket : buckets) {
        deltas.add_element(static_cast<int64_t>(bucket.count - previous));
        previous = bucket.count;
    }
}

std::string heading_of(const format::Family &family) {
    std::string heading;
    pbf_builder<MetricFamily> message(heading);
    message.add_string(MetricFamily::name, std::string("latmet_").append(view_of(family.name)));
    message.add_string(MetricFamily::help, family.help.data, family.help.size);
    message.add_enum(MetricFamily::type, family.type == "counter" ? counter_type
                                         : family.type == "gauge" ? gauge_type
                                                                  : histogram_type);
    return heading;
}

// `kind` is Metric::counter or Metric::gauge.
void add_series(std::string &series, Metric kind, Labels labels, Label row, double value) {
    pbf_builder<MetricFamily> family(series);
    pbf_builder<Metric> metric(family, MetricFamily::metric);
    add_labels(metric, labels, row);
    pbf_builder<GaugeOrCounter>(metric, kind).add_double(GaugeOrCounter::value, value);
}

// A family with no series is left out.
void write_family(format::Output &out, const std::string &heading, const std::string &series) {
    if (series.empty())
        return;
    std::string size;
    protozero::add_varint_to_buffer(&size, heading.size() + series.size());
    out << text_of(size) << text_of(heading) << text_of(series);
}

} // namespace

void PrometheusProtobuf::begin(const format::Family &family) {
    finish();
    is_counter_ = family.type == "counter";
    heading_ = heading_of(family);
}

void PrometheusProtobuf::sample(Labels labels, Label row, const format::Whole &value) {
    add_series(series_, is_counter_ ? Metric::counter : Metric::gauge, labels, row,
               value.value.to_double());
}

void PrometheusProtobuf::sample(Labels labels, Label row, const format::Seconds &value) {
    add_series(series_, is_counter_ ? Metric::counter : Metric::gauge, labels, row,
               seconds_of(value.ns.to_double()));
}

void PrometheusProtobuf::histogram(Labels labels, const stats::Timer &timer) {
    if (repeats_families_ && is_usable(timer.exemplar))
        write_family(out_, heading_, std::exchange(series_, {}));
    pbf_builder<MetricFamily> family(series_);
    pbf_builder<Metric> metric(family, MetricFamily::metric);
    add_labels(metric, labels, {"timer", timer.path});
    pbf_builder<Histogram> message(metric, Metric::histogram);
    // Every row must be native, since Prometheus 2 reads a classic one among them as having no
    // buckets. A native histogram must have each call in a bucket, so its count leaves out the
    // calls that have none. Inventing a bucket for them would be worse: their number wavers while a
    // daemon is busy, and Prometheus takes any fall of a bucket for a restart.
    const uint64_t count = stats::count_of(timer.histogram);
    message.add_uint64(Histogram::sample_count, count);
    message.add_double(Histogram::sample_sum, seconds_of(timer.totals.total_ns.to_double()));
    add_classic_buckets(message, timer, count);
    add_native_buckets(message, timer.histogram);
    if (timer.totals.count > count)
        add_series(unbucketed_series_, Metric::gauge, labels, {"timer", timer.path},
                   static_cast<double>(timer.totals.count - count));
}

void PrometheusProtobuf::finish() {
    write_family(out_, heading_, std::exchange(series_, {}));
    write_family(out_, heading_of(unbucketed_calls), std::exchange(unbucketed_series_, {}));
}

} // namespace latmet::tool
