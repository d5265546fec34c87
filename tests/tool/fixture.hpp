// Snapshots with known calls, and the real command to read them.
#pragma once

#include "support/files.hpp"
#include "support/process.hpp"
#include "support/runner.hpp"
#include "tool/known_run.hpp"

namespace test {

using Arguments = std::vector<std::string>;

Command latmet_command(const Arguments &arguments);
Outcome latmet(const Arguments &arguments, const std::string &input = "");
// Fails the test unless it succeeds with no warning.
std::string printed(const Arguments &arguments, const std::string &input = "");
// Fails the test unless it gives status 2, one line and no output. Gives the line, less "latmet: ".
std::string refusal(const Arguments &arguments, const std::string &input = "");

// The lines of `report --format csv --columns COLUMNS` after the heading, with spaces between them.
std::string rows(const std::string &columns, Arguments arguments);
// NaN for no data.
double cell(const std::string &path, const std::string &column, Arguments arguments);

// What a terminal of that width receives, on either stream, with plain line ends.
std::string on_terminal(unsigned short width, const Command &command);

// A script in which `latmet` is the command under test.
Outcome shell(const std::string &script);
// The same with a /dev/shm of its own, and as root, if need be of a user namespace. Skips the test
// where the system allows neither.
Outcome shell_with_private_shm(const std::string &script);

} // namespace test

#define ASSERT_NEAR(actual, expected) ck_assert_double_eq_tol(actual, expected, 1e-6)
