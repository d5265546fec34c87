#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace test {

// Fails the test if the file cannot be read.
std::string read_file(const std::string &path);
std::string read_file_or_empty(const std::string &path);
void write_file(const std::string &path, std::string_view content);

// Sorted; empty if the directory is missing.
std::vector<std::string> files_in(const std::string &directory);
// Of a publish directory: all but the services' directories.
std::vector<std::string> run_files_in(const std::string &directory);

std::vector<std::string> lines_of(const std::string &text);

} // namespace test
