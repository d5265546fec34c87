// What the reader of a served page has chosen. The members are the parameters of /data, and
// web/choices.js has the same names for all but the last two.
#pragma once

#include <cstdint>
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
    std::string sort;
    std::string filter;
    bool reversed = false;
    bool flat = false;
    size_t from = 0; // the first line of the table to show
    // The paths that the reader has collapsed or expanded by hand.
    std::set<std::string, std::less<>> fold;
    std::set<std::string, std::less<>> unfold;
    std::set<std::string, std::less<>> expand; // the names of the lists to show whole, or "all"

    int64_t reading = 0; // the time of the figures that the page has, if it wants the same again
    bool whole = false;  // the page is paused, and wants all that an export has

    // The most items to send of a list.
    size_t most_of(std::string_view list, size_t usual) const {
        return expand.contains(list) || expand.contains("all") ? SIZE_MAX : usual;
    }
};

} // namespace latmet::tool::page
