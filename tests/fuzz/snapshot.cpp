// Any file is read or refused with an Error. What is read can be added up and shown, and what is
// written from it reads back the same.
#include "fuzz/target.hpp"
#include "fuzz/text.hpp"
#include "support/read_snapshots.hpp"
#include "tool/base/error.hpp"
#include "tool/model/arithmetic.hpp"
#include "tool/table/table.hpp"

using namespace latmet::tool;

FUZZ_TARGET(input) {
    std::vector<Snapshot> snapshots;
    try {
        snapshots = read_snapshots("input", input);
    } catch (const Error &error) {
        REQUIRE(fuzz::is_one_printable_line(error.what()));
        return;
    }
    for (const Snapshot &snapshot : snapshots) {
        const std::string json = to_json(snapshot);
        REQUIRE(to_json(read_snapshots("written", json).at(0)) == json);
    }
    const Snapshot sum = add(snapshots);
    REQUIRE(build_table(sum).rows.size() >= sum.timers.size());
    REQUIRE(read_snapshots("sum", to_json(sum)).at(0).timers.size() == sum.timers.size());
    build_table(subtract(snapshots.back(), snapshots.front()));
}
