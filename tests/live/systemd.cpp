// The systemd unit in contrib.
#include "support/files.hpp"
#include "support/process.hpp"
#include "support/runner.hpp"

using namespace test;

TEST(systemd_accepts_the_unit_without_a_word) {
    require_program("systemd-analyze");
    // systemd-analyze wants the unit's program to exist, so point the unit at the one from this
    // build.
    std::string unit = read_file(SOURCE_ROOT "/contrib/systemd/latmet-serve.service");
    const std::string start = "\nExecStart=latmet serve";
    ASSERT_CONTAINS(unit, start);
    unit.replace(unit.find(start), start.size(), "\nExecStart=\"" LATMET_TOOL "\" serve");
    write_file("latmet-serve.service", unit);

    const Outcome outcome =
        run({"systemd-analyze", "verify", "--man=no", "./latmet-serve.service"});
    // A misspelt key is only a warning, so check the output. It may also have warnings about the
    // machine's own units.
    ASSERT_LACKS(outcome.err + outcome.out, "latmet-serve.service");
    ck_assert_int_eq(outcome.status, 0);
}
