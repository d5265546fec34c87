// Typed reading of JSON, with faults that say where and why. Only the parser includes this, since
// simdjson is slow to compile.
#pragma once

#include "stats/wide.hpp"
#include "tool/base/text.hpp"
#include "tool/input/limits.hpp"
#include "tool/input/times.hpp"

#include <charconv>
#include <cmath>
#include <limits>
#include <simdjson.h>

namespace latmet::tool::json {

struct Fault {
    const char *place; // null if it is not known
    std::string cause;
};

// A value may be read once, and only until its next sibling is.
class Value {
public:
    Value(simdjson::ondemand::value value, std::string_view key, unsigned depth)
        : value_(value), raw_(value.raw_json_token()), key_(key), depth_(depth) {}

    const char *place() const { return raw_.data(); }
    bool is_null() { return place()[0] == 'n' && token() == "null"; }

    [[noreturn, gnu::noinline]] void refuse(std::string_view wanted) {
        const std::string_view found = token();
        std::string description = found.starts_with('"') ? "the text " : "";
        if (found.starts_with('{') || found.starts_with('['))
            description = found[0] == '{' ? "an object" : "an array";
        else
            description += shortened(printable(found.substr(0, 200)), 40);
        throw Fault{place(),
                    excerpt(key_) + " must be " + std::string(wanted) + ", not " + description};
    }

    // Calls visit(key, value), which gives false for a key that it does not know.
    template <class Visit>
    void members(Visit visit) {
        const char *start = enter();
        simdjson::ondemand::object object;
        if (start[0] != '{')
            refuse("an object");
        check(value_.get_object().get(object), start);
        for (auto member : object) {
            std::string_view key;
            simdjson::ondemand::value content;
            check(member.unescaped_key().get(key), start);
            check(member.value().get(content), start);
            Value value(content, key, depth_ + 1);
            start = value.place();
            if (!visit(key, value))
                value.skip();
        }
    }

    // Null is taken as no elements.
    template <class Visit>
    void elements(size_t most, Visit visit) {
        const char *start = enter();
        simdjson::ondemand::array array;
        if (start[0] != '[')
            return is_null() ? void() : refuse("an array");
        check(value_.get_array().get(array), start);
        size_t count = 0;
        for (auto element : array) {
            if (++count > most)
                refuse_length(most);
            simdjson::ondemand::value content;
            check(element.get(content), start);
            Value value(content, key_, depth_ + 1);
            start = value.place();
            visit(value);
        }
    }

    std::string_view text() {
        std::string_view result;
        if (place()[0] != '"' || value_.get_string().get(result) != simdjson::SUCCESS)
            refuse("valid text");
        return result;
    }

    bool truth() {
        if (token() != "true" && token() != "false")
            refuse("true or false");
        return token() == "true";
    }

    double real() {
        const std::optional<double> number = as_double();
        if (!number || *number < 0 || *number > 0x1p64)
            refuse("a number from 0 to 2^64");
        return *number;
    }

    // Exact past 2^64 too. Programs that rewrite JSON may have given it a fraction or an exponent.
    stats::Sum sum() {
        // Most of a snapshot is short numbers, which cannot overflow.
        uint64_t number = 0;
        bool is_plain = raw_.size() <= std::numeric_limits<uint64_t>::digits10;
        for (const char byte : raw_) {
            const auto digit = static_cast<unsigned>(byte - '0');
            is_plain &= digit <= 9;
            number = number * 10 + digit;
        }
        return is_plain ? number : wide_sum();
    }

    uint64_t whole() {
        const stats::Sum number = sum();
        if (!number.fits_one_word())
            refuse("less than 2^64");
        return number.word[0];
    }

    int64_t time() {
        const std::optional<int64_t> unix_ms = parse_time(text());
        if (!unix_ms)
            refuse("an ISO 8601 time");
        return *unix_ms;
    }

    // What is ignored must still be JSON.
    void skip() {
        const char first = place()[0];
        if (first == '{')
            members([](std::string_view, Value &) { return false; });
        else if (first == '[')
            elements(SIZE_MAX, [](Value &element) { element.skip(); });
        else if (first == '"')
            text();
        else if (!as_double() && !is_null() && token() != "true" && token() != "false")
            refuse("a JSON value");
    }

    static void check(simdjson::error_code error, const char *near) {
        if (error != simdjson::SUCCESS)
            throw Fault{near, std::string("this is not valid JSON: ") + error_message(error)};
    }

private:
    [[noreturn, gnu::noinline]] void refuse_length(size_t most) const {
        throw Fault{place(), excerpt(key_) + " has more than " + counted(most, "item")};
    }

    std::string_view token() {
        std::string_view raw = raw_;
        while (!raw.empty() && static_cast<unsigned char>(raw.back()) <= ' ')
            raw.remove_suffix(1);
        return raw;
    }

    const char *enter() {
        if (depth_ > max_nesting)
            throw Fault{place(), "the JSON is nested deeper than " + std::to_string(max_nesting)};
        return place();
    }

    std::optional<double> as_double() {
        const std::string_view digits = token();
        double number = 0;
        const auto [end, error] =
            std::from_chars(digits.data(), digits.data() + digits.size(), number);
        if (error != std::errc() || end != digits.data() + digits.size() || !std::isfinite(number))
            return {};
        return number;
    }

    [[gnu::noinline]] stats::Sum wide_sum() {
        const std::optional<double> number = as_double();
        if (!number || *number < 0 || *number != std::floor(*number))
            refuse("a whole number that is not negative");
        if (*number >= 0x1p128)
            refuse("less than 2^128");
        stats::Sum result;
        if (token().find_first_not_of("0123456789") != std::string_view::npos) {
            result.word[0] = static_cast<uint64_t>(std::fmod(*number, 0x1p64));
            result.word[1] = static_cast<uint64_t>(*number / 0x1p64);
            return result;
        }
        for (const char digit : token()) {
            const stats::Wide<3> tenfold = multiply(result, stats::Wide<1>(10));
            result.word[0] = tenfold.word[0];
            result.word[1] = tenfold.word[1];
            result += static_cast<uint64_t>(digit - '0');
        }
        return result;
    }

    simdjson::ondemand::value value_;
    std::string_view raw_; // its first token, and any blanks after that
    std::string_view key_; // its own, or that of the array that holds it
    unsigned depth_;       // 1 for the outermost
};

} // namespace latmet::tool::json
