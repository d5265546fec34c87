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

Wording worded_time(int64_t time_ms, int64_t now_ms) {
    std::string date = written(format::UtcTime{time_ms});
    if (now_ms <= time_ms)
        return date;
    const stats::Sum age_ns = stats::multiply(static_cast<uint64_t>(now_ms - time_ms), millisecond);
    return fmt::format("{}, {} ago", date, readable_duration(age_ns.saturated()));
}

Wording worded_open(const OpenCall &call) {
    return joined({worded_call_and_thread(call), call.stuck ? "stuck" : "", worded_wait(call)},
                  ", ");
}

} // namespace latmet::tool
