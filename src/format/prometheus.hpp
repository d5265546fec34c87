// Writes a snapshot in Prometheus's text format.
#pragma once

#include "format/metrics.hpp"

namespace latmet::format {

// An encoding of the families in metrics.hpp, which describes these methods.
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
    Output &series(Labels labels, Label row, Text suffix = {}, Label bound = {});

    Output &out_;
    Text name_;
};

// Every series gets `labels`, before its own.
void write_prometheus(Output &out, const stats::Snapshot &snapshot, Labels labels = {});

} // namespace latmet::format
