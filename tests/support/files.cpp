#include "support/files.hpp"

#include "support/runner.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <unistd.h>

namespace test {

std::string read_file(const std::string &path) {
    ck_assert_msg(access(path.c_str(), R_OK) == 0, "cannot read %s", path.c_str());
    return read_file_or_empty(path);
}

std::string read_file_or_empty(const std::string &path) {
    std::ostringstream content;
    content << std::ifstream(path, std::ios::binary).rdbuf();
    return content.str();
}

void write_file(const std::string &path, std::string_view content) {
    std::ofstream file(path, std::ios::binary);
    file << content << std::flush;
    ck_assert_msg(file.good(), "cannot write %s", path.c_str());
}

std::vector<std::string> files_in(const std::string &directory) {
    std::vector<std::string> names;
    std::error_code ignored;
    for (const auto &entry : std::filesystem::directory_iterator(directory, ignored))
        names.push_back(entry.path().filename());
    std::sort(names.begin(), names.end());
    return names;
}

std::vector<std::string> run_files_in(const std::string &directory) {
    std::vector<std::string> names = files_in(directory);
    std::erase_if(names, [](const std::string &name) { return name.ends_with(".service"); });
    return names;
}

std::vector<std::string> lines_of(const std::string &text) {
    std::vector<std::string> lines;
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);)
        lines.push_back(line);
    return lines;
}

} // namespace test
