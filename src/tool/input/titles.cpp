#include "tool/input/titles.hpp"

#include "service/run_files.hpp"
#include "tool/base/text.hpp"
#include "tool/input/search.hpp"

#include <fstream>

namespace latmet::tool {
namespace {

std::string title_of(const std::string &process) {
    std::string first_argument;
    std::getline(std::ifstream(process + "/cmdline"), first_argument, '\0');
    return first_argument.substr(first_argument.rfind('/') + 1);
}

// A run keeps its lock file mapped. Its pid proves nothing, since the run may be dead or in a
// container, and then another process can have that pid.
bool has_mapped(const std::string &process, std::string_view lock_file) {
    std::ifstream maps(process + "/maps");
    for (std::string line; std::getline(maps, line);) {
        if (line.ends_with(lock_file))
            return true;
    }
    return false;
}

} // namespace

std::vector<ServiceAddress> runs_with_title(const std::vector<std::string> &directories,
                                            const std::string &title) {
    std::vector<ServiceAddress> runs;
    for (const std::string &directory : directories) {
        const os::File opened(open_run_directory(directory));
        os::DirectoryReader entries(opened.descriptor());
        while (const char *entry = entries.next()) {
            const std::string_view file = entry;
            const std::string stem(file.substr(0, file.rfind('.')));
            const std::optional<Stem> parts = Stem::parse(stem);
            if (!parts || !file.ends_with(view_of(service::lock_ending)))
                continue;
            const std::string process = "/proc/" + std::to_string(parts->pid);
            if (title_of(process) == title && has_mapped(process, file))
                runs.push_back({directory, parts->name, parts->uid, true, {stem}});
        }
    }
    return runs;
}

} // namespace latmet::tool
