// Any formula gives a value or no data for each row, or is refused with an Error.
#include "tool/table/formula.hpp"

#include "fuzz/target.hpp"
#include "fuzz/text.hpp"

using namespace latmet::tool;

// With a tree, an ancestor that was never timed, a row that has only an open call, and a counter.
static Table sample_table() {
    Snapshot snapshot;
    for (const char *path : {"request", "request/db", "job/step", "waiting"}) {
        Timer &timer = snapshot.timers.emplace_back();
        timer.path = path;
        timer.open_count = 1;
        if (timer.path != "waiting") {
            timer.totals.count = 2;
            timer.totals.total_ns = 48;
            timer.totals.min_ns = 16;
            timer.totals.max_ns = 32;
            timer.histogram = {{16, 1}, {32, 1}};
        }
    }
    snapshot.counters = {{"cache/hit", 7}};
    return build_table(snapshot);
}

FUZZ_TARGET(input) {
    static const Table table = sample_table();
    try {
        const Evaluation evaluation = evaluate({"--fail-if", std::string(input)}, table);
        REQUIRE(evaluation.values.size() == table.rows.size());
        for (const size_t column : evaluation.columns_used)
            REQUIRE(column < table.columns.size());
    } catch (const Error &error) {
        REQUIRE(fuzz::is_one_printable_line(error.what()));
    }
}
