// Checks text with libc's UTF-8 decoder, so that latmet's own code is not its own judge.
#pragma once

#include "format/output.hpp"

#include <clocale>
#include <cwchar>
#include <optional>
#include <string>

namespace fuzz {

inline latmet::Text text_of(std::string_view view) {
    return view.empty() ? latmet::Text() : latmet::Text(view.data(), view.size());
}

inline std::string_view view_of(latmet::Text text) {
    return {text.data, text.size};
}

// What `out << value` writes. The buffer is small, so that characters and escapes straddle its end.
template <class Value>
std::string written(const Value &value) {
    std::string all;
    char buffer[7];
    const auto append = [](const char *data, size_t size, void *to) {
        static_cast<std::string *>(to)->append(data, size);
        return 0;
    };
    latmet::format::Output out({buffer, sizeof buffer}, append, &all);
    (out << value).finish();
    return all;
}

// Returns nothing if `text` is not valid UTF-8.
inline std::optional<std::wstring> decoded(std::string_view text) {
    static const char *const locale = setlocale(LC_CTYPE, "C.UTF-8");
    std::wstring characters;
    for (mbstate_t state{}; locale != nullptr && !text.empty();) {
        wchar_t character = 0;
        const size_t size = mbrtowc(&character, text.data(), text.size(), &state);
        if (size > 4 || character > 0x10ffff)
            return {};
        characters += character;
        text.remove_prefix(size != 0 ? size : 1);
    }
    return text.empty() ? std::optional(characters) : std::nullopt;
}

inline bool is_one_printable_line(std::string_view text) {
    const std::optional<std::wstring> characters = decoded(text);
    for (const wchar_t character : characters.value_or(L"")) {
        if (character < 0x20 || (character >= 0x7f && character <= 0x9f) || character == 0x2028)
            return false;
    }
    return characters.has_value();
}

} // namespace fuzz
