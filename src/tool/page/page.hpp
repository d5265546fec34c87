// The HTML page. It is one file, which holds the style and scripts of web/ and the data as JSON.
#pragma once

#include "tool/input/load.hpp"
#include "tool/page/choices.hpp"
#include "tool/view/overview.hpp"

namespace latmet::tool::page {

// The page's data, as web/data.d.ts describes it. A served page gets only what its `choices` show.
// For an exported or paused page `choices` is null, and the data has all that any choice could
// show.
void write_data(format::Output &out, const Overview &overview, const Choices *choices,
                uint64_t refresh_ms);
std::string data_json(const Overview &overview, const Choices *choices, uint64_t refresh_ms = 0);

std::string html_with(const std::string &data_json);

// The page for `latmet export`: the targets' sum, with plots over time if they are recordings or
// have history.
std::string exported(const std::vector<std::string> &targets, const Range &given);

} // namespace latmet::tool::page
