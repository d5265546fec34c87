#include "support/files.hpp"
#include "support/process.hpp"
#include "support/runner.hpp"

#include <algorithm>

namespace {

// The includes under src/`top` that go to a later folder of `layers`, or stand in an unknown one.
std::string upward_includes(const std::string &top, const std::vector<std::string> &layers) {
    const auto layer_of = [&](const std::string &path) {
        if (!path.starts_with(top))
            return layers.end();
        const std::string below = path.substr(top.size());
        return std::find(layers.begin(), layers.end(), below.substr(0, below.find_first_of("/:")));
    };
    std::string faults;
    for (const std::string &line :
         test::lines_of(test::output_of({"env", "-C", SOURCE_ROOT, "sh", "-c",
                                         "cd src && grep -r '^#include \"' " + top + "*"}))) {
        const std::string header = line.substr(line.find('"') + 1);
        const bool upward = layer_of(header) != layers.end() && layer_of(header) > layer_of(line);
        if (layer_of(line) == layers.end() || upward || header.starts_with(".."))
            faults += line + '\n';
    }
    return faults;
}

} // namespace

TEST(a_folder_of_src_includes_only_the_layers_below_it) {
    ASSERT_TEXT(
        upward_includes("", {"stats", "format", "os", "stacks", "settings", "log", "store",
                             "report", "timers", "monitor", "service", "runtime", "api", "tool"}),
        "");
}

TEST(so_does_a_folder_of_the_command) {
    ASSERT_TEXT(upward_includes("tool/", {"base", "model", "input", "live", "table", "view", "page",
                                          "top", "serve", "commands", "main.cpp"}),
                "");
}
