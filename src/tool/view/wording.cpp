#include "tool/view/wording.hpp"

#include "format/escape.hpp"
#include "format/numbers.hpp"
#include "tool/base/fmt.hpp"
#include "tool/base/text.hpp"
#include "tool/table/write.hpp"

namespace latmet::tool {
namespace {

// U+2068 and U+2069. They are spelt as bytes, since compilers warn of them in a literal.
constexpr char opening_mark[] = {'\xe2', '\x81', '\xa8', '\0'};
constexpr char closing_mark[] = {'\xe2', '\x81', '\xa9', '\0'};
constexpr size_t widest_text = 300;

Wording marked(std::string_view printable_text) {
    return opening_mark + shortened(printable_text, widest_text) + closing_mark;
}

bool is_known_nonzero(uint64_t figure) {
    return figure != 0 && figure != stats::unknown;
}

std::string time_spent(uint64_t ns, const char *where) {
    return is_known_nonzero(ns) ? readable_duration(ns) + where : "";
}

template <class Call>
Wording worded_cause_with(const Call &call, const std::string &more) {
    const std::string parts = joined({time_spent(call.cpu_ns, " on a CPU"),
                                      time_spent(call.runqueue_ns, " on the run queue"), more},
                                     ", ");
    return joined({call.cause.empty() ? "" : "cause " + worded_name(call.cause), parts}, ": ");
}

} // namespace

std::string unmarked(std::string_view wording) {
    std::string text;
    while (!wording.empty()) {
        const bool is_mark = wording.starts_with(opening_mark) || wording.starts_with(closing_mark);
        if (!is_mark)
            text += wording.front();
        wording.remove_prefix(is_mark ? sizeof opening_mark - 1 : 1);
    }
    return text;
}

std::vector<std::string> terminal_lines(std::string_view wording, size_t width) {
    // A " < " inside a name or a label has no mark before it.
    const std::string frame_end = closing_mark + std::string(" < ");
    const std::string indent(std::min(wording.find_first_not_of(' '), wording.size()) + 1, ' ');
    std::vector<std::string> lines;
    size_t used = 0; // the width of the last line
    do {
        const size_t end = std::min(wording.find(frame_end), wording.size());
        const std::string piece = unmarked(wording.substr(0, end));
        used += width_of(piece);
        if (!lines.empty() && used <= width)
            lines.back() += piece;
        else
            used = width_of(lines.emplace_back(lines.empty() ? piece : indent + piece));
        wording.remove_prefix(std::min(end + sizeof closing_mark - 1, wording.size()));
    } while (!wording.empty());
    return lines;
}

Wording worded_name(std::string_view name) {
    return marked(printable(name));
}

Wording worded_label(std::string_view label) {
    return marked(written(format::Quoted{text_of(label)}));
}

Wording worded_path(std::string_view path) {
    Wording text;
    for (size_t slash = 0; (slash = path.find('/')) != std::string_view::npos;) {
        text += worded_name(path.substr(0, slash)) + '/';
        path.remove_prefix(slash + 1);
    }
    return text + worded_name(path);
}

Wording worded_thread(uint64_t thread, std::string_view name) {
    if (name.empty())
        return fmt::format("thread {}", thread);
    return fmt::format("thread {} ({})", thread, worded_name(name));
}

Wording worded_holder(uint64_t thread, uint64_t pid, std::string_view name) {
    if (thread != 0 || pid == 0)
        return worded_thread(thread, name) + (pid != 0 ? fmt::format(" of pid {}", pid) : "");
    return fmt::format("pid {}", pid) + (name.empty() ? "" : " (" + worded_name(name) + ')');
}

Wording worded_stack(const Stack &stack, const Wording &which) {
    if (stack.empty())
        return {};
    std::vector<Wording> frames;
    for (const std::string &function : stack)
        frames.push_back(worded_name(function));
    return joined({"stack", which}, " ") + ": " + joined(frames, " < ");
}

Wording worded_downtime(const Snapshot &window) {
    return window.between_runs_ns == 0 ? ""
                                       : fmt::format(", not counting {} between runs",
                                                     readable_duration(window.between_runs_ns));
}

Wording worded_trace(std::string_view trace_id) {
    return trace_id.empty() ? "" : "trace_id " + worded_name(trace_id);
}

Wording worded_cause(const OpenCall &call) {
    return worded_cause_with(call, "");
}

Wording worded_cause(const SlowCall &call) {
    const std::string faults =
        is_known_nonzero(call.major_faults) ? counted(call.major_faults, "major fault") : "";
    return worded_cause_with(call, joined({time_spent(call.blocked_ns, " blocked"), faults}, ", "));
}

Wording worded_ago(int64_t time_ms, int64_t now_ms) {
    const auto age_ms = static_cast<uint64_t>(std::max(now_ms, time_ms) - time_ms);
    return readable_duration(stats::multiply(age_ms, millisecond).saturated()) + " ago";
}

Wording worded_time(int64_t time_ms, int64_t now_ms) {
    const std::string date = written(format::UtcTime{time_ms});
    return now_ms <= time_ms ? date : date + ", " + worded_ago(time_ms, now_ms);
}

Wording worded_open(const OpenCall &call) {
    return joined({worded_call_and_thread(call), call.stuck ? "stuck" : "", worded_wait(call),
                   worded_cause(call)},
                  ", ");
}

} // namespace latmet::tool
