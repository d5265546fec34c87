// What the reader of a served page has chosen. web/choices.js has the same.
#pragma once

#include <map>
#include <set>
#include <string>

namespace latmet::tool::page {

struct Choices {
    // From the parameters of a request. One that makes no sense keeps its usual value.
    explicit Choices(const std::multimap<std::string, std::string> &query);

    std::string service;
    std::string window;
    std::string row;
    std::string zoom;
    std::string call;
    std::string sort;
    std::string filter;
    bool reversed = false;
    bool flat = false;
    size_t from = 0;
    std::set<std::string, std::less<>> fold;
    std::set<std::string, std::less<>> unfold;
};

} // namespace latmet::tool::page
