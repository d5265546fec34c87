// What the reader of a served page has chosen. The members are the parameters of /data, and
// web/choices.js has the same names.
#pragma once

#include <map>
#include <set>
#include <string>

namespace latmet::tool::page {

struct Choices {
    // Takes a request's parameters. One that is missing or makes no sense keeps its default.
    explicit Choices(const std::multimap<std::string, std::string> &query);

    std::string service; // empty for the list of all services
    std::string window;
    std::string row;  // the path of the selected row
    std::string zoom; // the path that the icicle chart is zoomed into
    std::string call; // the key of the slow call that is open
    std::string sort;
    std::string filter;
    bool reversed = false;
    bool flat = false;
    size_t from = 0; // the first line of the table to show
    // The paths that the reader has collapsed or expanded by hand.
    std::set<std::string, std::less<>> fold;
    std::set<std::string, std::less<>> unfold;
};

} // namespace latmet::tool::page
