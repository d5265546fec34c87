#include "log/line.hpp"

#include "os/time_zone.hpp"

#include <time.h>

namespace latmet::log {
namespace {

using format::Output;
using format::Whole;

constexpr size_t max_step_name_bytes = 80;
// However crowded a line is, this much is kept of each text. A trace ID fits.
constexpr size_t least_text_bytes = 32;

void put_local_time(Output &out, stats::UnixMs time_ms) {
    const auto seconds = static_cast<time_t>(time_ms / 1000);
    tm local{};
    os::follow_change_of_time_zone();
    localtime_r(&seconds, &local);
    const auto two_digits = [](int value) { return Whole{static_cast<uint64_t>(value), 2}; };
    out << two_digits(local.tm_hour) << ':' << two_digits(local.tm_min) << ':'
        << two_digits(local.tm_sec) << '.' << Whole{static_cast<uint64_t>(time_ms % 1000), 3};
}

// What stands before, between and after the frames of a stack.
struct StackSyntax {
    Text opening, joint, closing;
};

constexpr StackSyntax text_stack{"\"", " < ", "\""};
constexpr StackSyntax json_stack{"[\"", "\",\"", "\"]"};

} // namespace

Line::Line(Output &out, settings::Wording wording, size_t scale)
    : out_(out), scale_(scale), is_json_(wording == settings::Wording::json) {}

size_t Line::scaled(size_t most) const {
    return greater(most * scale_ / usual_scale, least_text_bytes);
}

Excerpt Line::inside_quotes(Text text, size_t most) const {
    return {text, scaled(most), is_json_ ? Escapes::json : Escapes::quoted};
}

size_t Line::begin_pair(Text key) {
    const size_t start = out_.text().size;
    if (is_json_)
        out_ << (start == 0 ? '{' : ',') << '"' << key << "\":";
    else
        out_ << ' ' << key << '=';
    return start;
}

void Line::end_pair(size_t start) {
    if (out_.room() >= closing_size)
        return;
    is_crowded_ = true;
    out_.clear();
    out_.claim(start);
}

void Line::finish() {
    if (is_json_)
        out_ << '}';
}

void Line::path(Text path) {
    if (is_json_)
        quoted("path", path, max_path_bytes);
    else
        out_ << Excerpt{path, scaled(max_path_bytes)} << ':';
}

void Line::fixed(Text key, uint64_t number, unsigned decimals) {
    pair(key, [&](Output &out) {
        if (decimals == 0)
            out << Whole{number};
        else
            out << format::Fixed{number, decimals};
    });
}

void Line::time(Text key, stats::UnixMs time_ms) {
    pair(key, [&](Output &out) {
        if (is_json_)
            out << '"' << format::UtcTime{time_ms} << '"';
        else
            put_local_time(out, time_ms);
    });
}

void Line::whole_if_any(Text key, uint64_t number) {
    if (number != 0)
        whole(key, number);
}

void Line::usec(Text key, uint64_t ns) {
    if (ns != stats::unknown)
        whole(key, ns / microsecond);
}

void Line::flag(Text key, bool is_set) {
    if (is_set)
        pair(key, [](Output &out) { out << "true"; });
}

void Line::word(Text key, Text word) {
    if (is_json_ || word.empty())
        return quoted(key, word);
    pair(key, [&](Output &out) { out << Excerpt{word, max_text_bytes, Escapes::bare, ' '}; });
}

void Line::quoted(Text key, Text text, size_t most) {
    if (!text.empty())
        pair(key, [&](Output &out) { out << '"' << inside_quotes(text, most) << '"'; });
}

void Line::steps(Slice<const stats::Step> steps) {
    if (steps.empty())
        return;
    const size_t start = begin_pair("steps");
    for (const stats::Step &step : steps) {
        const bool is_first = &step == steps.data;
        Excerpt name = inside_quotes(step.name, max_step_name_bytes);
        if (is_json_) {
            out_ << (is_first ? '[' : ',') << R"({"name":")" << name << R"(","count":)"
                 << Whole{step.count} << R"(,"ns":)" << Whole{step.ns} << '}';
            continue;
        }
        name.separator = '=';
        out_ << (is_first ? '"' : ' ') << name << '=' << Whole{step.ns / microsecond};
        if (step.count > 1)
            out_ << '/' << Whole{step.count};
    }
    out_ << (is_json_ ? ']' : '"');
    end_pair(start);
}

void Line::stack(Text key, Slice<const Text> frames, size_t most) {
    if (frames.empty())
        return;
    const StackSyntax &syntax = is_json_ ? json_stack : text_stack;
    const size_t cut_end_size = syntax.joint.size + cut_mark.size + syntax.closing.size;
    const size_t start = begin_pair(key);
    for (const Text &frame : frames) {
        const bool is_first = &frame == frames.data;
        const Excerpt name = inside_quotes(frame);
        out_ << (is_first ? syntax.opening : syntax.joint);
        if (out_.text().size - start + name.size() + cut_end_size > most) {
            out_ << cut_mark;
            // The innermost frame is worth shorter texts, and any frame is worth their usual size.
            is_crowded_ = is_crowded_ || is_first || scale_ > usual_scale;
            break;
        }
        out_ << name;
    }
    out_ << syntax.closing;
    end_pair(start);
}

} // namespace latmet::log
