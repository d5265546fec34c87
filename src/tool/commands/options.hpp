// The options that several commands share. Each struct holds its options' values, and its options()
// returns declarations that point into it.
#pragma once

#include "tool/base/command.hpp"
#include "tool/input/load.hpp"
#include "tool/table/caveats.hpp"
#include "tool/table/query.hpp"
#include "tool/table/write.hpp"

namespace latmet::tool {

std::vector<Option> options_for(Range &range);
Option output_option(std::string &path);
Option format_option(std::string &format);

// TARGET..., --since and --until.
struct InputOptions {
    std::vector<std::string> targets;
    Range range;

    std::vector<Option> options();
    std::vector<Snapshot> load() const { return tool::load(targets, range); }
};

// --derive, --across and --absent.
struct QueryOptions {
    Query query;
    std::string absent = "skip";

    Option derive_option();
    std::vector<Option> options();
    Answer answer(const Snapshot &sum, const std::vector<Snapshot> &sources);
};

// --format, --columns, --sort, --depth, --filter and --by-name.
struct ViewOptions {
    std::string format = "text";
    std::vector<std::string> columns; // each is a comma-separated list
    std::string depth;
    Arrangement arrangement;
    bool by_name = false;

    std::vector<Option> options();
    bool is_text() const { return format == "text"; }
    // Applies --by-name, if it was given.
    std::vector<Snapshot> grouped(std::vector<Snapshot> sources) const;
    // `arrangement`, with --depth in it.
    Arrangement chosen_arrangement() const;
    // The layout has the `usual` columns, unless --columns chose others.
    Layout layout(const Table &table, const std::vector<size_t> &usual,
                  const std::vector<size_t> &expendable = {}) const;
    std::string written(const Table &table, const Layout &layout) const;
    // These return the notes to print under a text table. For CSV and JSON they print the notes as
    // warnings instead, and return nothing.
    std::string notes(const Caveats &caveats, const char *mark = "Note: ") const;
    std::string caveats(const Table &table, const std::vector<Line> &lines) const;
};

} // namespace latmet::tool
