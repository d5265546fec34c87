// Pages with known figures, for the tests in a browser.
#pragma once

#include "live/browser.hpp"
#include "live/scene.hpp"
#include "support/files.hpp"
#include "support/runner.hpp"

#include <cstdio>
#include <sys/stat.h>

namespace test {

constexpr const char *table_paths = "#timers .name";

inline std::string exported(const std::string &recording) {
    output_of({LATMET_TOOL, "export", "--format", "html", "-o", "page.html", "-"}, recording);
    return "file://" + scratch_directory() + "/page.html";
}

// Gives the server a snapshot of the service d, in place of any earlier one.
inline void publish_snapshot(const std::string &snapshot) {
    mkdir(publish_directory().c_str(), 0700);
    write_file("next.json", snapshot);
    rename("next.json", (publish_directory() + "/d.7.0.run7.json").c_str());
}

// The URLs of an exported and a served page of the same snapshot. The script filters, sorts and
// folds the first, and the server does so for the second, so tests run their steps on both.
struct BothPages {
    explicit BothPages(const std::string &snapshot) {
        publish_snapshot(snapshot);
        urls = {exported(snapshot), server.url + "/#service=d&window=all"};
    }

    Server server;
    std::vector<std::string> urls;
};

inline void retype_filter(Browser &browser, const std::string &text) {
    const std::string select_all = "\uE009a\uE000";
    browser.type("#filter", select_all + text);
}

} // namespace test
