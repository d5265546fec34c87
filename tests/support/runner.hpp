// The runner that all Check suites share. Each test gets its own process and scratch directory, and
// fails if it leaves a process behind. `PROGRAM WORD` runs the tests with WORD in their name.
#pragma once

#include <check.h>
// Check's old macro would rename a member of every stream.
#undef fail

#include <string>
#include <string_view>

namespace test {

struct Registration {
    Registration(const char *name, const char *file, int line, void (*body)()) noexcept;
};

// Ends the test, and reports it as skipped.
[[noreturn]] void skip(const std::string &reason);

// The test's working directory, which is removed afterwards.
const std::string &scratch_directory();

// Runs `check` if the test reaches its end.
void check_at_end(void (*check)());

void assert_equal(std::string_view actual, std::string_view expected, const char *file, int line);
void assert_contains(std::string_view text, std::string_view part, bool wanted, const char *file,
                     int line);

} // namespace test

#define TEST(name)                                                                                 \
    static void name();                                                                            \
    static const test::Registration name##_registration(#name, __FILE__, __LINE__, name);          \
    static void name()

// For std::string, and for text too long for Check's own messages.
#define ASSERT_TEXT(actual, expected) test::assert_equal(actual, expected, __FILE__, __LINE__)
#define ASSERT_CONTAINS(text, part) test::assert_contains(text, part, true, __FILE__, __LINE__)
#define ASSERT_LACKS(text, part) test::assert_contains(text, part, false, __FILE__, __LINE__)
