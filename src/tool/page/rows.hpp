// Writes a service's table as the page's data: all of it for an export, or the part that a served
// page shows.
#pragma once

#include "tool/page/choices.hpp"
#include "tool/view/overview.hpp"

namespace latmet::tool::page {

class Rows {
public:
    explicit Rows(const ServiceView &view);

    std::string columns_json() const;
    std::string cells_json(const Row &row) const;
    // The cells as report writes them.
    std::string texts_json(const Row &row) const;
    std::string all_json() const;
    // One page of lines, filtered, sorted and folded. For a whole page, web/arrange.js does the
    // same work on the rows of all_json().
    std::string listing_json(const Choices &choices) const;
    // The boxes of the icicle chart. If `choices` is null it has all of them, for any zoom.
    std::string boxes_json(const Choices *choices) const;

private:
    const ServiceView &view_;
    const Table &table_;
    std::vector<size_t> columns_;
};

} // namespace latmet::tool::page
