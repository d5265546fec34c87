// The page's data, which web/data.d.ts describes.
#pragma once

#include "tool/page/choices.hpp"
#include "tool/view/overview.hpp"

namespace latmet::tool::page {

// What those choices show. With none it is for an export: all that any choice could show.
std::string data_json(const Overview &overview, const Choices *choices, uint64_t refresh_ms = 0);

} // namespace latmet::tool::page
