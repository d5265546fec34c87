// The story of a slow call: its thread, its cause, its steps, and the slow calls inside it.
#pragma once

#include "tool/view/wording.hpp"

#include <cmath>

namespace latmet::tool {

struct StoryLine {
    unsigned indent = 0;
    std::string figure; // a duration, or nothing
    Wording text;
    double share = NAN; // of the outermost call, for a line that is a part of its time

    // For a terminal.
    std::string indented() const {
        return std::string(size_t{2} * indent, ' ') + joined({figure, unmarked(text)}, "  ");
    }
};

// It points into the list.
class SlowCalls {
public:
    explicit SlowCalls(const std::vector<SlowCall> &calls);

    // The latest first. A call inside a listed one is in that one's story instead. The filters let
    // a call through if they do so for any call in its story.
    std::vector<const SlowCall *> outermost(const std::vector<std::string> &filters = {}) const;

    // It begins with the cause, and leaves the call's name, thread and date to a heading.
    std::vector<StoryLine> story_of(const SlowCall &call) const;

private:
    bool passes_within(const std::vector<std::string> &filters, size_t call) const;
    void tell(size_t index, const SlowCall *outer, unsigned indent, uint64_t whole_ns,
              std::vector<StoryLine> &story) const;

    const std::vector<SlowCall> &calls_;
    std::vector<std::vector<size_t>> inside_;
    std::vector<size_t> outermost_;
};

// The same from one reading to the next.
std::string key_of(const SlowCall &call);

} // namespace latmet::tool
