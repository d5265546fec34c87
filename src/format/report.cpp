#include "format/report.hpp"

#include "format/escape.hpp"
#include "format/numbers.hpp"
#include "format/utf8.hpp"
#include "stats/bounds.hpp"
#include "stats/tree.hpp"

namespace latmet::format {
namespace {

using stats::Node;
using stats::Snapshot;

constexpr size_t cell_width = 9;
// A longer name pushes its own row's cells to the right, and does not widen the column.
constexpr size_t widest_name_column = 48;
constexpr const char *headings[] = {"count", "total", "self", "mean", "p50",
                                    "p99",   "max",   "slow", "slow%"};

template <class Value>
void put_cell(Output &out, const Value &value, Text suffix = {}) {
    ShortString<48> cell;
    cell << value << suffix;
    out.repeat(' ', 1 + cell_width - lesser(width_of(cell.text()), cell_width));
    out << cell.text();
}

void put_empty_cells(Output &out, size_t count) {
    while (count-- > 0)
        put_cell(out, '-');
}

void put_percentage(Output &out, double part, double whole) {
    if (whole == 0)
        return put_empty_cells(out, 1);
    const double ratio = lesser(part / whole, 1.0);
    put_cell(out, Fixed{rounded(ratio * 1000), 1}, "%");
}

Readable readable(const stats::Sum &ns) {
    return {ns.to_double()};
}

size_t indented_width(const Node &node) {
    ShortString<4 * widest_name_column> name;
    name << Printable{node.name};
    return size_t{2} * node.depth + width_of(name.text());
}

void put_percentile(Output &out, const stats::Timer &timer, unsigned thousandths) {
    ShortString<32> cell;
    cell << (timer.percentile_error > stats::usual_percentile_error ? "~" : "")
         << readable(stats::percentile(timer.totals, timer.histogram, thousandths));
    put_cell(out, cell.text());
}

void put_statistics(Output &out, const stats::Timer &timer) {
    const stats::Totals &totals = timer.totals;
    put_cell(out, Whole{totals.count});
    if (totals.count == 0)
        return put_empty_cells(out, 8);
    put_cell(out, readable(totals.total_ns));
    put_cell(out, readable(totals.self_ns));
    put_cell(out, Readable{totals.mean_ns()});
    put_percentile(out, timer, 500);
    put_percentile(out, timer, 990);
    put_cell(out, readable(totals.max_ns));
    put_cell(out, Whole{totals.slow_count});
    put_percentage(out, totals.slow_ns.to_double(), totals.total_ns.to_double());
}

void put_tree(Output &out, const Node *root) {
    const Text title = "timer";
    size_t width = title.size;
    for (const Node *node = next_node(root); node != nullptr; node = next_node(node))
        width = greater(width, lesser(indented_width(*node), widest_name_column));

    out << '\n' << title;
    out.repeat(' ', width - title.size);
    for (const char *heading : headings)
        put_cell(out, Text(heading));
    out << '\n';

    for (const Node *node = next_node(root); node != nullptr; node = next_node(node)) {
        out.repeat(' ', size_t{2} * node->depth);
        out << Printable{node->name};
        out.repeat(' ', width - lesser(indented_width(*node), width));
        if (node->timer != nullptr) {
            put_statistics(out, *node->timer);
        } else {
            put_empty_cells(out, 1);
            put_cell(out, readable(node->total_ns));
            put_empty_cells(out, 7);
        }
        out << '\n';
    }
}

void put_inaccurate_rows(Output &out, Slice<const stats::Timer> timers) {
    InaccurateRows rows;
    for (const stats::Timer &timer : timers)
        rows.add(timer.path, timer.totals.count != 0 ? timer.percentile_error : 0);
    if (rows.count != 0)
        out << "\n~ " << rows << '\n';
}

void put_failures(Output &out, Slice<const stats::Timer> timers) {
    Text heading = "\nFailed calls:\n";
    for (const stats::Timer &timer : timers) {
        const stats::FailedCalls &failed = timer.failed;
        if (failed.empty())
            continue;
        out << heading;
        heading = {};
        const auto count = static_cast<double>(failed.count);
        put_cell(out, Whole{failed.count});
        put_percentage(out, count, static_cast<double>(timer.totals.count));
        out << "  " << Printable{timer.path} << ", mean "
            << Readable{failed.total_ns.to_double() / count};
        if (timer.totals.count > failed.count)
            out << " against "
                << Readable{(timer.totals.total_ns - failed.total_ns).to_double() /
                            static_cast<double>(timer.totals.count - failed.count)}
                << " for the rest";
        out << '\n';
    }
}

void put_slowest(Output &out, const Node *root) {
    for (const Node *node = next_node(root); node != nullptr; node = next_node(node)) {
        if (node->timer == nullptr || node->timer->slowest.empty())
            continue;
        out << "\nSlowest in " << Printable{node->path} << ":\n";
        for (const stats::LabelledCall &call : node->timer->slowest) {
            put_cell(out, readable(call.ns));
            out << "  " << Printable{call.label} << '\n';
        }
    }
}

// A span's current stage is open in its own row too, and must not be counted again.
bool is_stage(const stats::Timer &timer, const Snapshot &snapshot) {
    for (const stats::OpenCall &span : snapshot.open) {
        if (!span.stage.empty() && timer.path.starts_with(span.path) &&
            timer.path.after(span.path.size).starts_with("/"))
            return true;
    }
    return false;
}

void put_open_calls(Output &out, const Snapshot &snapshot) {
    if (snapshot.open.empty())
        return;
    out << "\nStill open:\n";
    for (const stats::OpenCall &call : snapshot.open) {
        put_cell(out, readable(call.age_ns));
        out << "  " << Printable{call.path};
        if (!call.label.empty())
            out << ' ' << Quoted{call.label};
        if (!call.stage.empty())
            out << " in the stage " << Printable{call.stage};
        out << " on thread " << Whole{call.thread} << (call.stuck ? ", stuck\n" : "\n");
    }
    uint64_t open_count = 0;
    for (const stats::Timer &timer : snapshot.timers)
        open_count += timer.open_count != 0 && !is_stage(timer, snapshot) ? timer.open_count : 0;
    if (open_count > snapshot.open.size)
        out << "  and " << Whole{open_count - snapshot.open.size} << " younger\n";
}

void put_counters(Output &out, Slice<const stats::Counter> counters) {
    if (!counters.empty())
        out << "\nCounters:\n";
    for (const stats::Counter &counter : counters) {
        put_cell(out, Whole{counter.value});
        out << "  " << Printable{counter.path} << '\n';
    }
}

void put_health(Output &out, const stats::Health &health) {
    Text heading = "\nHealth:\n";
    for (const stats::HealthCount &count : stats::health_counts) {
        if (health.*count.member == 0)
            continue;
        out << heading;
        heading = {};
        put_cell(out, Whole{health.*count.member});
        out << "  " << count.key << '\n';
    }
    for (const stats::BoundWords &bound : stats::bound_words) {
        if (health.*bound.calls == 0)
            continue;
        put_cell(out, Whole{health.*bound.calls});
        out << "  reached the bound on " << bound.name << ": " << bound.effect << "; "
            << stats::way_out_of(bound, health) << '\n';
    }
}

} // namespace

void InaccurateRows::add(Text path, double percentile_error) {
    if (percentile_error <= stats::usual_percentile_error)
        return;
    first_path = count++ == 0 ? path : first_path;
    worst_error = greater(worst_error, percentile_error);
}

Output &operator<<(Output &out, const InaccurateRows &rows) {
    out << "the percentiles of " << Quoted{rows.first_path};
    if (rows.count > 1)
        out << " and " << Whole{rows.count - 1} << (rows.count == 2 ? " more row" : " more rows");
    if (rows.worst_error >= stats::unknown_percentile_error)
        out << " may be far off, since calls are missing from the histogram";
    else
        out << " are only within " << Whole{rounded(rows.worst_error * 100 + 0.499)} << '%';
    return out << "; raise the program's memory setting";
}

bool write_report(Output &out, const Snapshot &snapshot, Allocator scratch) {
    const Node *root = stats::build_tree(snapshot.timers, scratch);
    if (root == nullptr)
        return false;
    out << Printable{snapshot.source.name} << " (pid " << Whole{snapshot.source.pid} << " on "
        << Printable{snapshot.source.host} << ") at " << UtcTime{snapshot.time_ms} << ", after "
        << readable(snapshot.uptime_ns) << '\n';
    if (snapshot.timers.empty())
        out << "\nNo timed calls.\n";
    else
        put_tree(out, root);
    put_inaccurate_rows(out, snapshot.timers);
    put_failures(out, snapshot.timers);
    put_slowest(out, root);
    put_open_calls(out, snapshot);
    put_counters(out, snapshot.counters);
    put_health(out, snapshot.health);
    return true;
}

} // namespace latmet::format
