#include "support/files.hpp"
#include "support/process.hpp"
#include "support/runner.hpp"

#include <algorithm>

TEST(a_folder_of_src_includes_only_the_layers_below_it) {
    const std::vector<std::string> layers = {"stats",   "format", "os",     "settings", "log",
                                             "store",   "report", "timers", "publish",  "monitor",
                                             "runtime", "api",    "tool"};
    const auto layer_of = [&](const std::string &path) {
        return std::find(layers.begin(), layers.end(), path.substr(0, path.find('/')));
    };
    std::string faults;
    for (const std::string &line : test::lines_of(test::output_of(
             {"env", "-C", SOURCE_ROOT, "sh", "-c", "cd src && grep -r '^#include \"' *"}))) {
        const std::string header = line.substr(line.find('"') + 1);
        const bool upward = layer_of(header) != layers.end() && layer_of(header) > layer_of(line);
        if (layer_of(line) == layers.end() || upward || header.starts_with(".."))
            faults += line + '\n';
    }
    ASSERT_TEXT(faults, "");
}
