// The settings file beside a published snapshot.
#include "library/fixture.hpp"
#include "library/published.hpp"
#include "support/process.hpp"

#include <sys/stat.h>
#include <unistd.h>

using namespace test;

namespace {

// Gives the path of the run's settings file.
std::string start_publishing() {
    umask(022);
    use_fake_clock_and_log("publish=runs; monitor=off");
    latmet_tick();
    return "runs/" + stems_in("runs").at(0) + ".settings";
}

void expect_refusal(const std::string &reason) {
    latmet_tick();
    latmet_tick();
    const std::vector<LogLine> lines = take_lines();
    ck_assert_uint_eq(lines.size(), 1);
    ASSERT_CONTAINS(lines[0].text, "latmet: ignoring the live settings in ");
    ASSERT_CONTAINS(lines[0].text, reason);
    ASSERT_LACKS(published_in("runs"), "\"live\"");
}

} // namespace

TEST(live_settings_beat_the_variable_and_are_listed_until_the_file_goes) {
    setenv("LATMET", "limit=1h", 1);
    const std::string file = start_publishing();
    LATMET_RECORD("db", 30 * ms);
    write_file(file, "\xef\xbb\xbf# tuned\r\n db : LIMIT = 20ms\r\n");
    latmet_tick();
    ASSERT_CONTAINS(
        published_in("runs"),
        R"({"rule":"limit=1h","layer":"environment"},{"rule":"db:limit=20ms","layer":"live"}])");
    LATMET_RECORD("db", 30 * ms);
    expect_line(LOG_WARNING, warning("db", 30000));
    unlink(file.c_str());
    latmet_tick();
    LATMET_RECORD("db", 30 * ms);
    ASSERT_LACKS(published_in("runs"), "\"live\"");
}

TEST(live_settings_are_refused_whole_and_logged_once) {
    const std::string file = start_publishing();
    write_file(file, "limit=1ms\nreport=stolen");
    expect_refusal("line 2, column 1: report cannot be set from outside the process");
    write_file(file, "limit=1ms" + std::string(70000, '\n'));
    expect_refusal("larger than 64 KiB");
    write_file(file, "limit=1ms");
    chmod(file.c_str(), 0666);
    expect_refusal("other users can write to it");

    unlink(file.c_str());
    write_file("elsewhere", "limit=1ms");
    ck_assert_int_eq(symlink("../elsewhere", file.c_str()), 0);
    expect_refusal("it is a link");
    unlink(file.c_str());
    ck_assert_int_eq(mkfifo(file.c_str(), 0600), 0);
    expect_refusal("not a regular file");
}

TEST(another_users_live_settings_are_refused) {
    const std::string file = start_publishing();
    write_file(file, "limit=1ms");
    if (chown(file.c_str(), 4242, 4242) != 0)
        skip("only root can give a file away");
    expect_refusal("it belongs to another user");
}

TEST(a_fork_child_keeps_the_live_rules_in_a_file_of_its_own) {
    write_file(start_publishing(), "db:limit=20ms\n");
    latmet_tick();
    const pid_t child = fork();
    if (child == 0) {
        latmet_configure("publish=child");
        latmet_tick();
        latmet_tick();
        _exit(0);
    }
    ck_assert_int_eq(wait_for_child(child), 0);
    ASSERT_CONTAINS(published_in("child"), R"({"rule":"db:limit=20ms","layer":"live"})");
    ASSERT_TEXT(read_file("child/" + stems_in("child").at(0) + ".settings"), "db:limit=20ms\n");
}
