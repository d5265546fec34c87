// The library's own views of strings and arrays. The standard ones can call into libstdc++, for
// bounds errors and under _GLIBCXX_ASSERTIONS, and the library links with libc alone.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

// The library includes C's headers alone, since a compiler for musl may have no others.
#if __has_include(<new>)
#include <new>
#else
inline void *operator new(size_t /*size*/, void *place) noexcept {
    return place;
}
#endif

namespace latmet {

constexpr uint64_t microsecond = 1000;
constexpr uint64_t millisecond = 1000 * microsecond;
constexpr uint64_t second = 1000 * millisecond;
// A time that never comes, or a duration that nothing exceeds.
constexpr uint64_t never = UINT64_MAX;

template <class To, class From>
[[gnu::always_inline]] inline To bit_cast(const From &from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    __builtin_memcpy(&to, &from, sizeof to);
    return to;
}

template <class T>
constexpr T lesser(T a, T b) {
    return b < a ? b : a;
}

template <class T>
constexpr T greater(T a, T b) {
    return a < b ? b : a;
}

constexpr uint64_t saturating_add(uint64_t a, uint64_t b) {
    return a + b < a ? UINT64_MAX : a + b;
}

constexpr uint64_t saturating_subtract(uint64_t a, uint64_t b) {
    return a > b ? a - b : 0;
}

// Rounds to the nearest whole number that fits. libm's round would cost the host a library, which
// is 900 KiB under mlockall.
constexpr uint64_t rounded(double number) {
    if (!(number > 0) || number >= 0x1p64)
        return number > 0 ? UINT64_MAX : 0;
    const auto whole = static_cast<uint64_t>(number);
    return whole + (number - static_cast<double>(whole) >= 0.5 ? 1 : 0);
}

// A view of someone else's array.
template <class T>
struct Slice {
    T *data = nullptr;
    size_t size = 0;

    constexpr T *begin() const { return data; }
    constexpr T *end() const { return data + size; }
    constexpr T &operator[](size_t index) const { return data[index]; }
    constexpr bool empty() const { return size == 0; }
    constexpr operator Slice<const T>() const { return {data, size}; }
};

// A view of someone else's bytes, with no terminator.
struct Text {
    const char *data = "";
    size_t size = 0;

    constexpr Text() = default;
    constexpr Text(const char *bytes, size_t length) : data(bytes), size(length) {}
    // When it optimises for size, GCC would otherwise measure each literal at run time.
    [[gnu::always_inline]] constexpr Text(const char *terminated)
        : data(terminated), size(__builtin_strlen(terminated)) {}

    constexpr const char *begin() const { return data; }
    constexpr const char *end() const { return data + size; }
    constexpr char operator[](size_t index) const { return data[index]; }
    constexpr bool empty() const { return size == 0; }
    constexpr Text first(size_t count) const { return {data, lesser(count, size)}; }
    constexpr Text last(size_t count) const { return after(size - lesser(count, size)); }
    constexpr Text after(size_t count) const {
        return {data + lesser(count, size), size - lesser(count, size)};
    }
    bool starts_with(Text prefix) const { return first(prefix.size) == prefix; }
    bool ends_with(Text suffix) const { return last(suffix.size) == suffix; }

    friend bool operator==(Text a, Text b) {
        return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
    }
};

// FNV-1a. Passing a prefix's hash as `state` continues it.
constexpr uint32_t hash_of(Text text, uint32_t state = 2166136261U) {
    for (const char byte : text)
        state = (state ^ static_cast<unsigned char>(byte)) * 16777619U;
    return state;
}

// Hands out memory from an arena, whose owner frees it all at once. Each function gives null or
// false when memory has run out.
struct Allocator {
    void *(*allocate)(size_t bytes, void *owner);
    void *owner;

    // Leaves the memory untouched, for an array that may be filled only in part.
    template <class T>
    T *reserve(size_t count) const {
        return count <= SIZE_MAX / sizeof(T) ? static_cast<T *>(allocate(count * sizeof(T), owner))
                                             : nullptr;
    }

    template <class T>
    T *make(size_t count = 1) const {
        T *items = reserve<T>(count);
        for (size_t i = 0; items != nullptr && i < count; i++)
            new (items + i) T();
        return items;
    }

    // Copies the text into the arena, with a NUL after it, and points `text` at the copy.
    bool keep(Text &text) const {
        char *copy = make<char>(text.size + 1);
        if (copy == nullptr)
            return false;
        memcpy(copy, text.data, text.size);
        text.data = copy;
        return true;
    }
};

} // namespace latmet
