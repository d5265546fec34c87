// Builds the table of a snapshot. `standard_columns` defines each column.
#include "tool/table/table.hpp"

#include "stats/tree.hpp"
#include "tool/base/text.hpp"

#include <algorithm>
#include <memory_resource>

namespace latmet::tool {
namespace {

// The histogram `all` minus the histogram `failed`. Their buckets may not match, because a row that
// ran short of memory counts calls in coarser buckets. So each failed call is taken from the
// nearest bucket that has any calls left.
std::vector<stats::Bucket> without(std::vector<stats::Bucket> all,
                                   const std::vector<stats::Bucket> &failed) {
    for (stats::Bucket part : failed) {
        const auto distance = [&](const stats::Bucket &bucket) {
            return greater(bucket.lowest_ns, part.lowest_ns) -
                   lesser(bucket.lowest_ns, part.lowest_ns);
        };
        while (part.count != 0 && !all.empty()) {
            auto near =
                std::partition_point(all.begin(), all.end() - 1, [&](const stats::Bucket &bucket) {
                    return bucket.lowest_ns < part.lowest_ns;
                });
            if (near != all.begin() && distance(near[-1]) < distance(*near))
                --near;
            const uint64_t taken = lesser(part.count, near->count);
            part.count -= taken;
            near->count -= taken;
            if (near->count == 0)
                all.erase(near);
        }
    }
    return all;
}

// What the cells of one row are computed from.
struct Facts {
    const Timer &timer;
    const stats::Totals &totals;
    double window_ns;

    Cell if_called(const Cell &cell) const { return totals.count != 0 ? cell : Cell(); }

    // A total divided by the window's length. For `unseen`, see Timer::unseen_count.
    Cell over_window(const stats::Sum &seen, double unseen) const {
        return Cell::real((seen.to_double() + unseen) / window_ns);
    }

    Cell percentile_cell(uint64_t ns) const {
        Cell cell = Cell::whole(ns);
        cell.is_rough = timer.percentile_error > stats::usual_percentile_error;
        return cell;
    }

    Cell percentile(unsigned thousandths) const {
        if (totals.count == 0 || timer.histogram.empty())
            return {};
        return percentile_cell(stats::percentile(totals, slice_of(timer.histogram), thousandths));
    }

    // The "ok" statistics are of the calls that were not marked as failed.
    uint64_t ok_count() const { return saturating_subtract(totals.count, timer.failed.count); }

    Cell ok_mean() const {
        const stats::Sum ok_ns = totals.total_ns - timer.failed.total_ns;
        return Cell::real(ok_ns.to_double() / static_cast<double>(ok_count()));
    }

    Cell ok_percentile(unsigned thousandths) const {
        if (timer.failed.empty())
            return percentile(thousandths);
        const std::vector<stats::Bucket> ok = without(timer.histogram, timer.failed.histogram);
        // When memory is short, failed calls are counted but get no histogram, so they cannot be
        // taken out. A few are tolerated, since a window of a busy row can be a call or two out
        // anyway.
        const uint64_t unplaced = saturating_subtract(
            timer.failed.count, stats::count_of(slice_of(timer.failed.histogram)));
        if (ok_count() == 0 || ok.empty() || unplaced > ok_count() / 1000)
            return {};
        // The row's min and max bound the result, but may belong to failed calls. A count of 0
        // keeps percentile() from returning them as the first and last call.
        stats::Totals bounds = totals;
        bounds.count = 0;
        return percentile_cell(stats::percentile(bounds, slice_of(ok), thousandths));
    }
};

struct StandardColumn {
    const char *name;
    Unit unit;
    Cell (*cell)(const Facts &); // null for a column that build_table fills from the tree
};

// The columns after these are newer than 0.1.0: see Column::is_overridable.
constexpr size_t first_release_columns = 19;
constexpr StandardColumn standard_columns[] = {
    {"count", Unit::count, [](const Facts &f) { return Cell::whole(f.totals.count); }},
    {"total", Unit::duration, nullptr},
    {"self", Unit::duration, [](const Facts &f) { return Cell::whole(f.totals.self_ns); }},
    {"mean", Unit::duration,
     [](const Facts &f) { return f.totals.count != 0 ? Cell::real(f.totals.mean_ns()) : Cell(); }},
    {"min", Unit::duration,
     [](const Facts &f) { return f.if_called(Cell::whole(f.totals.min_ns)); }},
    {"max", Unit::duration,
     [](const Facts &f) { return f.if_called(Cell::whole(f.totals.max_ns)); }},
    {"stddev", Unit::duration,
     [](const Facts &f) { return f.if_called(Cell::real(f.totals.stddev_ns)); }},
    {"p50", Unit::duration, [](const Facts &f) { return f.percentile(500); }},
    {"p90", Unit::duration, [](const Facts &f) { return f.percentile(900); }},
    {"p99", Unit::duration, [](const Facts &f) { return f.percentile(990); }},
    {"p999", Unit::duration, [](const Facts &f) { return f.percentile(999); }},
    {"slow_count", Unit::count, [](const Facts &f) { return Cell::whole(f.totals.slow_count); }},
    {"slow_time", Unit::duration, [](const Facts &f) { return Cell::whole(f.totals.slow_ns); }},
    {"slow_ratio", Unit::ratio,
     [](const Facts &f) {
         return Cell::real(f.totals.slow_ns.to_double() / f.totals.total_ns.to_double());
     }},
    {"open", Unit::count, [](const Facts &f) { return Cell::whole(f.timer.open_count); }},
    {"oldest_open", Unit::duration,
     [](const Facts &f) {
         return f.timer.open_count != 0 ? Cell::whole(f.timer.oldest_open_ns) : Cell();
     }},
    {"percent", Unit::percent, nullptr},
    {"rate", Unit::number,
     [](const Facts &f) {
         return f.over_window(stats::multiply(f.totals.count, second),
                              f.timer.unseen_count * second);
     }},
    {"busy", Unit::number,
     [](const Facts &f) { return f.over_window(f.timer.busy_ns, f.timer.unseen_busy_ns); }},
    {"percentile_error", Unit::ratio,
     [](const Facts &f) { return f.if_called(Cell::real(f.timer.percentile_error)); }},
    {"errors", Unit::count, [](const Facts &f) { return Cell::whole(f.timer.failed.count); }},
    {"error_ratio", Unit::ratio,
     [](const Facts &f) {
         return Cell::real(static_cast<double>(f.totals.count - f.ok_count()) /
                           static_cast<double>(f.totals.count));
     }},
    {"ok_mean", Unit::duration, [](const Facts &f) { return f.ok_mean(); }},
    {"ok_p50", Unit::duration, [](const Facts &f) { return f.ok_percentile(500); }},
    {"ok_p99", Unit::duration, [](const Facts &f) { return f.ok_percentile(990); }},
};

void fill_from_timer(Row &row, const Timer &timer, uint64_t window_ns) {
    const Facts facts{timer, timer.totals, static_cast<double>(window_ns)};
    for (size_t i = 0; i < row.cells.size(); i++) {
        if (standard_columns[i].cell != nullptr)
            row.cells[i] = standard_columns[i].cell(facts);
    }
}

void *allocate(size_t bytes, void *arena) {
    return static_cast<std::pmr::memory_resource *>(arena)->allocate(bytes);
}

} // namespace

Table build_table(const Snapshot &snapshot) {
    Table table;
    table.is_from_history = snapshot.is_from_history;
    for (const StandardColumn &column : standard_columns)
        table.columns.push_back(
            {column.name, column.unit, table.columns.size() >= first_release_columns});
    for (const Counter &counter : snapshot.counters)
        table.counters.emplace(counter.path, static_cast<double>(counter.value));
    const size_t total = table.column("total");
    const size_t percent = table.column("percent");

    auto paths = std::make_shared<std::vector<std::string>>();
    paths->reserve(snapshot.timers.size());
    std::vector<stats::Timer> timers(snapshot.timers.size());
    double all_self_ns = 0;
    for (size_t i = 0; i < timers.size(); i++) {
        all_self_ns += snapshot.timers[i].totals.self_ns.to_double();
        timers[i].path = text_of(paths->emplace_back(snapshot.timers[i].path));
        timers[i].totals = snapshot.timers[i].totals;
    }
    table.paths = paths;

    std::pmr::monotonic_buffer_resource arena;
    const stats::Node *node = stats::build_tree(slice_of(timers), {allocate, &arena});
    std::vector<size_t> ancestors;
    while ((node = stats::next_node(node)) != nullptr) {
        ancestors.resize(node->depth);
        ancestors.push_back(table.rows.size());
        Row &row = table.rows.emplace_back();
        row.path = view_of(node->path);
        row.name = view_of(node->name);
        row.depth = node->depth;
        row.parent = node->depth != 0 ? ancestors[node->depth - 1] : no_index;
        row.root = ancestors[0];
        row.cells.resize(table.columns.size());
        if (node->timer != nullptr) {
            row.timer = static_cast<size_t>(node->timer - timers.data());
            fill_from_timer(row, snapshot.timers[row.timer], snapshot.window_ns);
        }
        row.first_seen = row.timer;
        row.cells[total] = Cell::whole(node->total_ns);
        const double whole_ns =
            snapshot.is_by_name ? all_self_ns : table.rows[row.root].cells[total].number;
        row.cells[percent] = Cell::real(100 * row.cells[total].number / whole_ns);
    }
    // An ancestor that was never timed was first seen with its first descendant.
    for (auto row = table.rows.rbegin(); row != table.rows.rend(); ++row) {
        if (row->parent != no_index && table.rows[row->parent].timer == no_index)
            table.rows[row->parent].first_seen =
                std::min(table.rows[row->parent].first_seen, row->first_seen);
    }
    return table;
}

} // namespace latmet::tool
