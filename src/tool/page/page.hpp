// The HTML page: web/ with its data inside it.
#pragma once

#include "tool/input/load.hpp"

namespace latmet::tool::page {

std::string html_with(const std::string &data_json);

// Of the targets' sum, with plots over time where they have a past.
std::string exported(const std::vector<std::string> &targets, const Range &range);

} // namespace latmet::tool::page
