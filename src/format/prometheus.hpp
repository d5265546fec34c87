// Prometheus's text format.
#pragma once

#include "format/metrics.hpp"

namespace latmet::format {

// An encoder, as metrics.hpp describes it.
class PrometheusText {
public:
    explicit PrometheusText(Output &out) : out_(out) {}

    void begin(const Family &family);
    template <class Value>
    void sample(Labels labels, Label row, const Value &value) {
        series(labels, row) << value << '\n';
    }
    void histogram(Labels labels, const stats::Timer &timer);

private:
    Output &series(Labels labels, Label row, Text suffix = {}, Label step = {});

    Output &out_;
    Text name_;
};

// Each series begins with the `labels`.
void write_prometheus(Output &out, const stats::Snapshot &snapshot, Labels labels = {});

} // namespace latmet::format
