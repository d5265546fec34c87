// Helpers that write JSON values, for the page's data.
#pragma once

#include "format/escape.hpp"
#include "tool/base/fmt.hpp"
#include "tool/base/text.hpp"

#include <cmath>

namespace latmet::tool::page {

inline std::string json(std::string_view text) {
    return written(format::JsonString{text_of(text)});
}

// Every digit is kept. A number that was rounded here and again on the page could end in another
// digit than it does in a report.
inline std::string json(double number) {
    return std::isfinite(number) ? fmt::format("{}", number) : "null";
}

template <class Items, class ToJson>
std::string json_array(const Items &items, ToJson to_json, size_t most = SIZE_MAX) {
    std::string out = "[";
    for (const auto &item : items) {
        if (most-- == 0)
            break;
        out.append(out.size() > 1 ? "," : "").append(to_json(item));
    }
    return out += ']';
}

inline std::string json_strings(const std::vector<std::string> &texts) {
    return json_array(texts, [](const std::string &text) { return json(text); });
}

// The first `most` items and the count of all: Listed<Item> in web/data.d.ts.
template <class Items, class ToJson>
std::string json_listed(const Items &items, ToJson to_json, size_t most) {
    return fmt::format(R"({{"items":{},"count":{}}})", json_array(items, to_json, most),
                       items.size());
}

} // namespace latmet::tool::page
