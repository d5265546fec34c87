// Writes Prometheus's protobuf format, the only one that can carry native histograms.
#pragma once

#include "format/metrics.hpp"

#include <string>

namespace latmet::tool {

// An encoder, as format/metrics.hpp describes it.
class PrometheusProtobuf {
public:
    static constexpr const char *content_type =
        "application/vnd.google.protobuf; proto=io.prometheus.client.MetricFamily; "
        "encoding=delimited";

    // Prometheus 3.5 finds the exemplar of only the first series in a family's message. With
    // `repeats_families`, each series that has an exemplar begins another message.
    PrometheusProtobuf(format::Output &out, bool repeats_families)
        : out_(out), repeats_families_(repeats_families) {}

    void begin(const format::Family &family);
    void sample(format::Labels labels, format::Label row, const format::Whole &value);
    void sample(format::Labels labels, format::Label row, const format::Seconds &value);
    void histogram(format::Labels labels, const stats::Timer &timer);
    // Writes the last family.
    void finish();

private:
    format::Output &out_;
    bool repeats_families_;
    // A family's size is written before it, so the family is held here until it is complete.
    std::string heading_;
    std::string series_;
    std::string unbucketed_series_; // the family that follows the histograms
    bool is_counter_ = false;
};

} // namespace latmet::tool
