// Reads, writes and lists files for tests.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace test {

// Fails the test if the file cannot be read.
std::string read_file(const std::string &path);
std::string read_file_or_empty(const std::string &path);
void write_file(const std::string &path, std::string_view content);

// The names in a directory, sorted. Empty if the directory is missing.
std::vector<std::string> files_in(const std::string &directory);
// The names in a publish directory, without the services' subdirectories.
std::vector<std::string> run_files_in(const std::string &directory);

std::vector<std::string> lines_of(const std::string &text);

} // namespace test
