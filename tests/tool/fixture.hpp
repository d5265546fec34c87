// Helpers that run the real command, and read what it prints.
#pragma once

#include "support/files.hpp"
#include "support/process.hpp"
#include "support/runner.hpp"
#include "tool/known_run.hpp"

namespace test {

using Arguments = std::vector<std::string>;

Command latmet_command(const Arguments &arguments);
Outcome latmet(const Arguments &arguments, const std::string &input = "");
// Runs latmet and returns its output. Fails the test unless latmet succeeds with no warning.
std::string printed(const Arguments &arguments, const std::string &input = "");
// Runs latmet and returns its message, without "latmet: ". Fails the test unless latmet exits with
// status 2, one line of message and no output.
std::string refusal(const Arguments &arguments, const std::string &input = "");

// The lines of `report --format csv --columns COLUMNS` after the heading, with spaces between them.
std::string rows(const std::string &columns, Arguments arguments);
// One value from a report; NaN for no data.
double cell(const std::string &path, const std::string &column, Arguments arguments);

// What a terminal of that width receives, on either stream, with plain line ends.
std::string on_terminal(unsigned short width, const Command &command);

// Runs a shell script, in which `latmet` is the command under test.
Outcome shell(const std::string &script);
// As shell(), but as root and with a private /dev/shm. It uses a user namespace if it must, and
// skips the test if the system allows neither way.
Outcome shell_with_private_shm(const std::string &script);

} // namespace test

#define ASSERT_NEAR(actual, expected) ck_assert_double_eq_tol(actual, expected, 1e-6)
