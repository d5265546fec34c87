#include "tool/input/reader.hpp"

#include "os/files.hpp"
#include "tool/base/error.hpp"
#include "tool/base/text.hpp"
#include "tool/input/limits.hpp"
#include "tool/input/parser.hpp"

#include <algorithm>
#include <cstring>
#include <sys/stat.h>
#include <unistd.h>
#include <utility>

namespace latmet::tool {
namespace {

constexpr size_t read_size = size_t{64} * 1024;
constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

// Follows JSON just far enough to find where an object ends.
struct Nesting {
    size_t offset = 0;
    uint64_t depth = 0;
    uint64_t lines = 0;
    bool in_string = false;
    bool escaped = false;
    bool saw_next_line_open = false; // as the next snapshot of a recording would

    // Goes on from where it stopped. Gives true at the object's end. A NUL follows `text`.
    bool scan(std::string_view text) {
        for (; offset < text.size(); offset++) {
            if (std::exchange(escaped, false) && text[offset] != '\n')
                continue;
            offset += strcspn(text.data() + offset, in_string ? "\"\\\n" : "\"{}\n");
            if (offset == text.size())
                break;
            switch (text[offset]) {
            case '"':
                in_string = !in_string;
                break;
            case '\\':
                escaped = true;
                break;
            case '\n':
                lines++;
                in_string = false;
                break;
            case '{':
                depth++;
                saw_next_line_open |= offset != 0 && text[offset - 1] == '\n';
                break;
            case '}':
                if (--depth == 0)
                    return true;
                break;
            default:
                break;
            }
        }
        return false;
    }
};

std::string why_no_snapshot(std::string_view text) {
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
        return "this is UTF-16; save it as UTF-8";
    if (text.starts_with("\x1f\x8b"))
        return "this is gzip inside other data; if it was compressed twice, pipe it through zcat";
    if (text.starts_with("BZh") || text.starts_with("\xfd\x37zXZ") ||
        text.starts_with("\x28\xb5\x2f\xfd") || text.starts_with("PK\x03\x04"))
        return "this is compressed, and not with gzip; unpack it, as in xzcat FILE | latmet report "
               "-";
    if (text.starts_with('['))
        return "this is a JSON array, not a latmet snapshot; jq -c '.[]' unwraps one";
    if (text.starts_with("# HELP"))
        return "this is Prometheus text, not a latmet snapshot, which is JSON";
    if (text.substr(0, text.find('\n')).find(" (pid ") != std::string_view::npos)
        return "this is a text report; for a snapshot, give report= a name that ends in .json";
    return "expected a latmet snapshot, which is a JSON object, but found " +
           excerpt(text.substr(0, text.find_first_of("\r\n")));
}

bool is_regular_file(int descriptor) {
    struct stat status = {};
    return fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
}

} // namespace

Reader::Reader(std::string name, int descriptor, Hole hole)
    : name_(std::move(name)), bytes_(descriptor, name_),
      may_have_hole_(hole == Hole::possible && is_regular_file(descriptor)) {}

bool Reader::next(Snapshot &snapshot) {
    if (!skip_blanks())
        return finish();
    if (pending()[0] != '{') {
        const Cut here{line_, dropped_ + begin_};
        has(64);
        const std::string cause = why_no_snapshot(pending());
        // A crash can leave a file its new length, with zeros for the data.
        skip_zeros();
        if (here.offset == 0 && has(1) && pending()[0] == '{')
            return next(snapshot);
        if (has(1))
            fail(cause);
        cut_ = here;
        return finish();
    }
    const std::optional<size_t> size = measure_object();
    if (!size) {
        cut_ = {line_, dropped_ + begin_};
        begin_ = end_;
        return finish();
    }
    const std::string_view text = pending().substr(0, *size);
    if (const std::optional<ParseFault> fault = parse_snapshot(text, snapshot)) {
        const std::string_view before = text.substr(0, fault->offset);
        fail(fault->cause, static_cast<uint64_t>(std::count(before.begin(), before.end(), '\n')));
    }
    begin_ += *size;
    filler_began_ = dropped_ + begin_;
    line_ += lines_in_object_;
    found_any_ = true;
    return true;
}

void Reader::warn_if_cut() const {
    if (cut_)
        warn(fmt::format("{}:{}: the recording is cut short; read up to there", name_, cut_->line));
}

bool Reader::fill() {
    if (ended_)
        return false;
    if (begin_ != 0) {
        memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
        dropped_ += begin_;
        end_ -= std::exchange(begin_, 0);
    }
    buffer_.resize(std::max(buffer_.size(), end_ + read_size + parser_padding));
    const size_t count = bytes_.read(buffer_.data() + end_, read_size);
    end_ += count;
    buffer_[end_] = '\0';
    ended_ = count == 0;
    if (ended_ && !bytes_.damage().empty())
        fail("the gzip data is damaged: " + bytes_.damage());
    return !ended_;
}

bool Reader::has(size_t count) {
    while (pending().size() < count && fill()) {
    }
    return pending().size() >= count;
}

// Gives false at the end.
bool Reader::skip_blanks() {
    while (has(1)) {
        const char *byte = buffer_.data() + begin_;
        for (; *byte == ' ' || *byte == '\t' || *byte == '\r' || *byte == '\n'; byte++)
            line_ += *byte == '\n' ? 1 : 0;
        begin_ = static_cast<size_t>(byte - buffer_.data());
        check_filler();
        if (pending().empty())
            continue;
        if (*byte != byte_order_mark[0] || !has(3) || !pending().starts_with(byte_order_mark))
            return true;
        begin_ += byte_order_mark.size();
    }
    return false;
}

void Reader::skip_zeros() {
    const bool is_hole = may_have_hole_ && dropped_ + begin_ == 0;
    while (has(1) && pending()[0] == '\0') {
        begin_ += std::min(pending().find_first_not_of('\0'), pending().size());
        if (is_hole)
            filler_began_ = dropped_ + begin_;
        check_filler();
    }
}

// A device or a pipe may never end.
void Reader::check_filler() const {
    if (dropped_ + begin_ - filler_began_ > max_filler_size)
        fail(fmt::format("there is no snapshot in {} MiB of blanks or zeros",
                         max_filler_size >> 20));
}

// Reads until the object that is pending is whole. Gives nothing if the input ends inside it.
std::optional<size_t> Reader::measure_object() {
    Nesting nesting;
    bool whole = false;
    do
        whole = nesting.scan(pending());
    while (!whole && nesting.offset < max_snapshot_size && fill());
    lines_in_object_ = nesting.lines;
    if (whole && nesting.offset < max_snapshot_size)
        return nesting.offset + 1;
    if (!whole && nesting.saw_next_line_open)
        fail("this snapshot is cut short, and others follow it; remove the line to read them");
    if (nesting.offset >= max_snapshot_size)
        fail(fmt::format("the snapshot is larger than {} MiB", max_snapshot_size >> 20));
    return {};
}

bool Reader::finish() {
    if (!cut_ && bytes_.was_cut())
        cut_ = {line_, dropped_ + begin_};
    if (!found_any_ && cut_)
        fail("there is no whole snapshot: the first is cut short");
    if (!found_any_)
        throw EmptyInput("{}:1: there is no snapshot: the input is empty", name_);
    return false;
}

void Reader::fail(const std::string &cause, uint64_t lines_further) const {
    throw Error("{}:{}: {}", name_, line_ + lines_further, cause);
}

} // namespace latmet::tool
