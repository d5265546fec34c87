// Breaks a slow call down into lines: its cause, wait, stack and steps, and the slow calls in it.
#pragma once

#include "tool/view/wording.hpp"

#include <cmath>

namespace latmet::tool {

struct BreakdownLine {
    unsigned indent = 0;
    std::string figure; // a duration; empty for a line such as the cause
    Wording text;
    double share = NAN; // `figure` as a fraction of the outermost call's time

    // The whole line, for a terminal.
    Wording indented() const {
        return std::string(size_t{2} * indent, ' ') + joined({figure, text}, "  ");
    }
};

// Arranges a snapshot's slow calls into trees. It keeps a reference to the list.
class SlowCalls {
public:
    explicit SlowCalls(const std::vector<SlowCall> &calls);

    // The calls that are not inside another of the list, latest first. A call passes the filters if
    // it or any call inside it does.
    std::vector<const SlowCall *> outermost(const std::vector<std::string> &filters = {}) const;

    // The lines leave out the call's own name, thread and time, which the caller puts in a heading.
    std::vector<BreakdownLine> breakdown_of(const SlowCall &call) const;

    // The call's own path, and those of the calls inside it.
    std::vector<std::string> paths_within(const SlowCall &call) const;

private:
    void add_lines(size_t index, const SlowCall *outer, unsigned indent, uint64_t whole_ns,
                   std::vector<BreakdownLine> &lines) const;

    const std::vector<SlowCall> &calls_;
    std::vector<std::vector<size_t>> inside_; // for each call, those directly inside it
    std::vector<size_t> outermost_;
};

// Identifies the call from one refresh to the next.
std::string key_of(const SlowCall &call);

} // namespace latmet::tool
