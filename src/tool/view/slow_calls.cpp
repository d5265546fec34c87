#include "tool/view/slow_calls.hpp"

#include "tool/base/fmt.hpp"
#include "tool/base/text.hpp"
#include "tool/table/write.hpp"

#include <algorithm>

namespace latmet::tool {
namespace {

// The snapshot's "7/8" becomes "stack in 7 of 8 observations: ...".
Wording worded_own_stack(const SlowCall &call) {
    std::string seen = call.stack_seen;
    const size_t slash = seen.find('/');
    if (slash == std::string::npos)
        return worded_stack(call.stack);
    return worded_stack(call.stack,
                        "in " + printable(seen.replace(slash, 1, " of ")) + " observations");
}

// The lines that say why a call was slow, but for those that its enclosing call has already shown.
// The holder's stack comes before the call's own, since the holder is the culprit.
std::vector<Wording> reasons_for(const SlowCall &call, const SlowCall *outer) {
    std::vector<Wording> reasons;
    if (outer == nullptr || call.trace_id != outer->trace_id)
        reasons.push_back(worded_trace(call.trace_id));
    if (outer == nullptr || call.cause != outer->cause)
        reasons.push_back(worded_cause(call));
    if (outer == nullptr || worded_wait(call) != worded_wait(*outer))
        reasons.push_back(worded_wait(call));
    if (outer == nullptr || call.holder_stack != outer->holder_stack)
        reasons.push_back(worded_stack(call.holder_stack, "of " + worded_thread(call.holder)));
    if (outer == nullptr || call.stack != outer->stack)
        reasons.push_back(worded_own_stack(call));
    std::erase(reasons, "");
    return reasons;
}

bool is_named(const SlowCall &call, const std::string &step) {
    return call.path == step || call.path.ends_with('/' + step);
}

// Each run numbers its own calls, so in a sum of runs more than the number must match. A stage may
// end on another thread than its span, but it lies within the span, and in a row under the span's.
bool is_of_same_run(const SlowCall &call, const SlowCall &parent) {
    if (call.thread == parent.thread)
        return true;
    // Each time of day was cut to a millisecond.
    const uint64_t later_ms =
        static_cast<uint64_t>(call.began_ms) - static_cast<uint64_t>(parent.began_ms) + 1;
    return call.path.starts_with(parent.path + '/') && call.in == parent.label &&
           later_ms <= saturating_subtract(parent.ns, call.ns) / millisecond + 3;
}

} // namespace

SlowCalls::SlowCalls(const std::vector<SlowCall> &calls) : calls_(calls), inside_(calls.size()) {
    for (size_t i = 0; i < calls.size(); i++) {
        // A parent must last longer, or as long and come later in the list, which rules out a
        // cycle.
        const auto parent = std::ranges::find_if(calls, [&](const SlowCall &other) {
            return calls[i].parent != 0 && other.id == calls[i].parent &&
                   is_of_same_run(calls[i], other) &&
                   std::pair(other.ns, &other) > std::pair(calls[i].ns, &calls[i]);
        });
        (parent != calls.end() ? inside_.begin()[parent - calls.begin()] : outermost_).push_back(i);
    }
}

std::vector<std::string> SlowCalls::paths_within(const SlowCall &call) const {
    std::vector<std::string> paths;
    std::vector<size_t> found = {static_cast<size_t>(&call - calls_.data())};
    for (size_t i = 0; i < found.size(); i++) {
        paths.push_back(calls_[found[i]].path);
        found.insert(found.end(), inside_[found[i]].begin(), inside_[found[i]].end());
    }
    return paths;
}

std::vector<const SlowCall *> SlowCalls::outermost(const std::vector<std::string> &filters) const {
    std::vector<const SlowCall *> result;
    const auto path_passes = [&](const std::string &path) { return passes(filters, path); };
    for (auto call = outermost_.rbegin(); call != outermost_.rend(); ++call) {
        if (std::ranges::any_of(paths_within(calls_[*call]), path_passes))
            result.push_back(&calls_[*call]);
    }
    return result;
}

std::vector<BreakdownLine> SlowCalls::breakdown_of(const SlowCall &call) const {
    std::vector<BreakdownLine> lines;
    add_lines(static_cast<size_t>(&call - calls_.data()), nullptr, 0, call.ns, lines);
    return lines;
}

void SlowCalls::add_lines(size_t index, const SlowCall *outer, unsigned indent, uint64_t whole_ns,
                          std::vector<BreakdownLine> &lines) const {
    const SlowCall &call = calls_[index];
    const auto add_part = [&](unsigned level, uint64_t ns, const Wording &text) {
        lines.push_back({level, readable_duration(ns), text,
                         static_cast<double>(ns) / static_cast<double>(whole_ns)});
    };
    for (const Wording &reason : reasons_for(call, outer))
        lines.push_back({indent, "", reason});

    std::vector<size_t> remaining = inside_[index];
    const auto add_inner = [&](size_t inner, unsigned level) {
        const SlowCall &part = calls_[inner];
        add_part(level, part.ns,
                 part.label.empty() ? worded_path(part.path) + mark_of_failure(part)
                                    : worded_call(part));
        add_lines(inner, &call, level + 1, whole_ns, lines);
    };
    uint64_t rest_ns = call.ns;
    for (const auto &step : call.steps) {
        rest_ns = saturating_subtract(rest_ns, step.ns);
        const auto own =
            std::stable_partition(remaining.begin(), remaining.end(), [&](size_t inner) {
                return !is_named(calls_[inner], step.name);
            });
        // A step that consists of one slow call is shown once, as that call.
        const bool is_one_call = step.count == 1 && own != remaining.end();
        if (!is_one_call)
            add_part(indent, step.ns,
                     worded_path(step.name) +
                         (step.count > 1 ? fmt::format(", {} calls", step.count) : ""));
        for (auto inner = own; inner != remaining.end(); ++inner)
            add_inner(*inner, is_one_call ? indent : indent + 1);
        remaining.erase(own, remaining.end());
    }
    if (!call.steps.empty() && rest_ns != 0)
        add_part(indent, rest_ns, "outside these steps");
    for (const size_t inner : remaining)
        add_inner(inner, indent);
}

std::string key_of(const SlowCall &call) {
    return fmt::format("{}-{}-{}", call.began_ms, call.thread, call.ns);
}

} // namespace latmet::tool
