#include "tool/page/page.hpp"

#include "format/escape.hpp"
#include "format/numbers.hpp"
#include "tool/base/text.hpp"
#include "tool/model/arithmetic.hpp"
#include "tool/table/write.hpp"

#include <fmt/core.h>
#include <unordered_map>

namespace latmet::tool {
namespace {

constexpr char page_template[] =
#include "page.html.inc"
    ;
constexpr std::string_view data_mark = "<!-- data -->";

constexpr std::string_view row_columns =
    "count,total,self,percent,mean,p50,p90,p99,p999,max,slow_count,open";
constexpr std::string_view sample_columns = "self,p50,p90,p99";

template <class Item, class ToJson>
std::string json_array(const std::vector<Item> &items, ToJson to_json) {
    std::string out = "[";
    for (const Item &item : items)
        out += (&item == items.data() ? "" : ",") + to_json(item);
    return out + ']';
}

std::string json_string(const std::string &text) {
    return written(format::JsonString{text_of(text)});
}

std::vector<std::string> facts_of(const PageView &view) {
    const Snapshot &sum = view.sum;
    std::vector<std::string> facts;
    if (sum.sources != 1)
        facts.push_back(counted(sum.sources, "source"));
    else if (sum.source.pid != 0)
        facts.push_back(fmt::format("pid {}", sum.source.pid));
    if (!sum.source.host.empty())
        facts.push_back(sum.source.host);
    if (sum.window_ns != 0)
        facts.push_back(readable_duration(sum.window_ns) +
                        (view.is_window ? " window" : " since the start"));
    facts.push_back(written(format::UtcTime{sum.time_ms}));
    return facts;
}

std::string table_json(Table table) {
    Layout layout{{}, columns_named(table, row_columns), {}};
    const size_t name = layout.columns.emplace_back(table.add_column({"name", Unit::word}));
    const size_t depth = layout.columns.emplace_back(table.add_column({"depth", Unit::count}));
    std::vector<std::string> names(table.rows.size());
    for (size_t i = 0; i < table.rows.size(); i++) {
        Row &row = table.rows[i];
        names[i] = printable(row.name);
        row.cells[name].word = names[i].c_str();
        row.cells[depth] = Cell::whole(row.depth);
        layout.lines.push_back({i, row.depth, row.name});
    }
    return table_as_json(table, layout);
}

using RowNumbers = std::unordered_map<std::string_view, size_t>;

std::string interval_json(const History::Interval &interval, const RowNumbers &numbers) {
    Table table = build_table(interval.calls);
    const std::vector<size_t> columns = columns_named(table, sample_columns);
    // A row may have left the sum, with the run that had it.
    std::erase_if(table.rows, [&](const Row &row) {
        return !row.cells[columns.back()].has_number() || !numbers.contains(row.path);
    });
    const auto sample = [&](const Row &row) {
        std::string out = fmt::format("[{}", numbers.at(row.path));
        for (const size_t column : columns)
            out += fmt::format(",{:.0f}", row.cells[column].number);
        return out + ']';
    };
    return fmt::format(R"({{"begin_ms":{},"end_ms":{},"rows":{}}})", interval.begin_ms,
                       interval.end_ms, json_array(table.rows, sample));
}

std::string view_json(const PageView &view) {
    const Table table = build_table(view.sum);
    RowNumbers numbers;
    for (const Row &row : table.rows)
        numbers.emplace(row.path, numbers.size());
    const auto interval = [&](const History::Interval &each) {
        return interval_json(each, numbers);
    };
    return fmt::format(
        R"({{"name":{},"facts":{},"notices":{},"snapshot":{},"table":{},"history":{}}})",
        json_string(view.sum.source.title()), json_array(facts_of(view), json_string),
        json_array(view.notices, json_string), to_json(view.sum), table_json(table),
        json_array(view.history, interval));
}

// Only a < could end the element, and JSON has one nowhere but in a string.
std::string data_element(const std::string &json) {
    std::string out = R"(<script id="data" type="application/json">)";
    for (const char byte : json) {
        if (byte == '<')
            out += "\\u003c";
        else
            out += byte;
    }
    return out + "</script>";
}

} // namespace

std::string to_html(const Page &page) {
    const std::string json =
        fmt::format(R"({{"refresh_ms":{},"problems":{},"views":{}}})", page.refresh_ms,
                    json_array(page.problems, json_string), json_array(page.views, view_json));
    std::string html = page_template;
    return html.replace(html.find(data_mark), data_mark.size(), data_element(json));
}

Page load_page(const std::vector<std::string> &targets, const Range &range) {
    History history;
    const auto take = [&](const Snapshot *earlier, const Snapshot &later) {
        if (earlier != nullptr)
            history.add(subtract(later, *earlier));
        else if (history.covers(later.run_began_ms))
            history.add(later);
    };
    Page page;
    PageView &view = page.views.emplace_back();
    view.sum = add(load(targets, range, take));
    view.is_window = !range.since.empty();
    view.history = history.intervals();
    return page;
}

} // namespace latmet::tool
