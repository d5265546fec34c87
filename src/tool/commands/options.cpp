#include "tool/commands/options.hpp"

#include "settings/glob.hpp"
#include "tool/base/error.hpp"
#include "tool/base/output.hpp"
#include "tool/base/text.hpp"
#include "tool/model/by_name.hpp"
#include "tool/view/choices.hpp"

#include <algorithm>
#include <unistd.h>

namespace latmet::tool {
namespace {

// The likely reason why a filter matches no row, if there is one.
std::string doubt_about(const std::string &filter, const Table &table) {
    if (const Text doubt = settings::doubt_about(text_of(filter)); !doubt.empty())
        return std::string(view_of(doubt));
    // Find a row whose path has the filter's text anywhere, in any case.
    const size_t first = std::min(filter.find_first_not_of('*'), filter.size());
    const std::vector<std::string> looser =
        filters_for(filter.substr(first, filter.find_last_not_of('*') + 1 - first));
    const auto near =
        std::ranges::find_if(table.rows, [&](const Row &row) { return passes(looser, row.path); });
    if (looser.empty() || near == table.rows.end())
        return {};
    return "a glob must match a whole path or its last name, in the same case; the nearest is " +
           excerpt(near->path);
}

} // namespace

std::vector<Option> options_for(Range &range) {
    return {{"--since", "WHEN",
             "start the window at an ISO 8601 time, or a duration before the recording's end",
             &range.since},
            {"--until", "WHEN", "end the window there", &range.until}};
}

Option output_option(std::string &path) {
    return {"-o,--output", "FILE", "replace FILE, compressed if it ends in .gz", &path};
}

Option format_option(std::string &format) {
    return {"--format", "",    "in CSV and JSON, durations are nanoseconds (default: text)",
            &format,    false, {"text", "csv", "json"}};
}

std::vector<Option> InputOptions::options() {
    std::vector<Option> all = options_for(range);
    all.push_back({"TARGET", "",
                   "a snapshot file or a recording (- for standard input), a pid, a daemon's name "
                   "or a publish directory; several are added by path",
                   &targets, true});
    return all;
}

Option QueryOptions::derive_option() {
    return {"--derive", "NAME=FORMULA", "add a column worked out from earlier ones", &query.derive};
}

std::vector<Option> QueryOptions::options() {
    return {derive_option(),
            {"--across", "COLUMN",
             "add sources, and COLUMN_sum, _mean, _stddev, _cv, _min and _max over the sources",
             &query.across},
            {"--absent",
             "",
             "what a source that lacks the row counts as (default: skip)",
             &absent,
             false,
             {"skip", "zero"}}};
}

Answer QueryOptions::answer(const Snapshot &sum, const std::vector<Snapshot> &sources) {
    query.absent_is_zero = absent == "zero";
    return tool::answer(query, sum, sources);
}

std::vector<Option> ViewOptions::options() {
    return {format_option(format),
            {"--columns", "A,B", "show these columns; latmet(1) lists them", &columns},
            {"--sort", "COLUMN",
             "largest first; or path, or first-seen (default: " + arrangement.sort + ")",
             &arrangement.sort},
            {"--depth", "N", "only rows with at most N levels", &depth},
            {"--filter", "GLOB", "only rows whose path or last name matches", &arrangement.filters},
            {"--by-name", "", "add up the rows whose last name is the same", &by_name}};
}

std::vector<Snapshot> ViewOptions::grouped(std::vector<Snapshot> sources) const {
    if (by_name)
        std::ranges::for_each(sources, roll_up_by_name);
    return sources;
}

Arrangement ViewOptions::chosen_arrangement() const {
    Arrangement chosen = arrangement;
    if (!depth.empty())
        chosen.depth = parse_positive(depth, "--depth");
    return chosen;
}

Layout ViewOptions::layout(const Table &table, const std::vector<size_t> &usual,
                           const std::vector<size_t> &expendable) const {
    const Arrangement chosen = chosen_arrangement();
    Layout result{arrange(table, chosen), {}, {}};
    // Warn of a filter that matches nothing, since another that does match would hide the mistake.
    for (const std::string &filter : chosen.filters) {
        const auto matches = [&](const Row &row) { return passes({filter}, row.path); };
        if (std::ranges::any_of(table.rows, matches))
            continue;
        const std::string doubt = doubt_about(filter, table);
        if (!result.lines.empty() || !doubt.empty())
            warn(fmt::format("--filter {} matches no row{}{}", excerpt(filter),
                             doubt.empty() ? "" : "; ", doubt));
    }
    for (const std::string &list : columns)
        include_columns(result.columns, table, list);
    if (columns.empty()) {
        result.columns = usual;
        result.expendable = expendable;
    }
    return result;
}

std::string ViewOptions::written(const Table &table, const Layout &layout) const {
    if (format == "csv")
        return table_as_csv(table, layout);
    if (format == "json")
        return table_as_json(table, layout);
    return table_as_text(table, layout, Screen::of(STDOUT_FILENO));
}

std::string ViewOptions::notes(const Caveats &caveats, const char *mark) const {
    std::string text;
    for (const std::string &caveat : caveats) {
        if (is_text())
            text += wrapped(mark + caveat, Screen::of(STDOUT_FILENO).width) + '\n';
        else
            warn(caveat);
    }
    return text;
}

std::string ViewOptions::caveats(const Table &table, const std::vector<Line> &lines) const {
    Caveats found = percentile_caveats(table, lines);
    // The roughness of history is normal, and a script can read it from the column
    // percentile_error.
    if (!is_text())
        std::erase(found, history_caveat);
    return notes(found, "~ ");
}

} // namespace latmet::tool
