#include "tool/base/text.hpp"

#include "format/escape.hpp"
#include "format/utf8.hpp"
#include "settings/quantity.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

namespace latmet::tool {
namespace {

bool same_letter(char a, char b) {
    return tolower(static_cast<unsigned char>(a)) == tolower(static_cast<unsigned char>(b));
}

// Swapping two adjacent letters counts as one edit, since that is a common typing mistake.
size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    std::vector<size_t> above = row;
    std::vector<size_t> two_above = row;
    for (size_t i = 1; i <= a.size(); i++) {
        two_above.swap(above);
        above.swap(row);
        row[0] = i;
        for (size_t j = 1; j <= b.size(); j++) {
            const size_t change = same_letter(a[i - 1], b[j - 1]) ? 0 : 1;
            row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + change});
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = std::min(row[j], two_above[j - 2] + 1);
        }
    }
    return row.back();
}

} // namespace

std::string StringOutput::take() {
    finish();
    return std::exchange(text_, {});
}

int StringOutput::append(const char *data, size_t size, void *text) {
    static_cast<std::string *>(text)->append(data, size);
    return 0;
}

std::string printable(std::string_view text) {
    return written(format::Printable{text_of(text)});
}

std::string excerpt(std::string_view text) {
    StringOutput out;
    settings::put_excerpt(out, text_of(text));
    return out.take();
}

std::string counted(uint64_t count, std::string_view noun) {
    return std::to_string(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

size_t width_of(std::string_view text) {
    return format::width_of(text_of(text));
}

std::string shortened(std::string_view text, size_t width) {
    const size_t whole_width = width_of(text);
    if (whole_width <= width)
        return std::string(text);
    if (width == 0)
        return {};
    const size_t head_width = (width - 1) / 2;
    const size_t tail_start = whole_width - (width - 1 - head_width);
    std::string head;
    std::string tail;
    size_t column = 0;
    for (Text rest = text_of(text); !rest.empty();) {
        const Text character = format::take_character(rest).bytes;
        if (column >= tail_start)
            tail += view_of(character);
        column += format::width_of(character);
        if (column <= head_width)
            head += view_of(character);
    }
    return head + "…" + tail;
}

std::string joined(const std::vector<std::string> &parts, std::string_view between) {
    std::string text;
    for (const std::string &part : parts) {
        if (!part.empty())
            text.append(text.empty() ? "" : between).append(part);
    }
    return text;
}

std::string wrapped(std::string text, size_t width) {
    for (size_t start = 0; text.size() - start > width; text[start++] = '\n') {
        const size_t fitting = std::string_view(text).substr(start, width + 1).rfind(' ');
        start = fitting != std::string::npos ? start + fitting : text.find(' ', start);
        if (start == std::string::npos)
            break;
    }
    return text;
}

std::string nearest(std::string_view word, const std::vector<std::string> &candidates) {
    constexpr size_t longest_compared = 256;
    std::string best;
    size_t least = SIZE_MAX;
    for (const std::string &candidate : candidates) {
        const size_t distance =
            edit_distance(word.substr(0, longest_compared),
                          std::string_view(candidate).substr(0, longest_compared));
        if (distance < least) {
            least = distance;
            best = candidate;
        }
    }
    return best;
}

} // namespace latmet::tool
