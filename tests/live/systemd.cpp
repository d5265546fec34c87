#include "support/files.hpp"
#include "support/process.hpp"
#include "support/runner.hpp"

using namespace test;

TEST(systemd_accepts_the_unit_without_a_word) {
    require_program("systemd-analyze");
    // It wants the program to exist, and this one is not installed.
    std::string unit = read_file(SOURCE_ROOT "/contrib/systemd/latmet-serve.service");
    const std::string start = "\nExecStart=latmet serve";
    ASSERT_CONTAINS(unit, start);
    unit.replace(unit.find(start), start.size(), "\nExecStart=\"" LATMET_TOOL "\" serve");
    write_file("latmet-serve.service", unit);

    const Outcome outcome =
        run({"systemd-analyze", "verify", "--man=no", "./latmet-serve.service"});
    // A misspelt key is only a warning. The machine's own units may earn some too.
    ASSERT_LACKS(outcome.err + outcome.out, "latmet-serve.service");
    ck_assert_int_eq(outcome.status, 0);
}
