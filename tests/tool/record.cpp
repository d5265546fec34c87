// `latmet record`.
#include "tool/publisher.hpp"

#include "support/read_snapshots.hpp"

#include <csignal>

using namespace test;

namespace {

std::vector<latmet::tool::Snapshot> snapshots_in(const std::string &path) {
    return latmet::tool::read_snapshots(path, read_file(path));
}

Command recorder(const std::string &path) {
    return latmet_command({"record", "--interval=10ms", "-o", path, "pub/exampled"});
}

void await_lines(const std::string &path, size_t count) {
    ck_assert(eventually([&] { return lines_of(read_file_or_empty(path)).size() >= count; }));
}

Arguments once(const std::string &path) {
    return {"record", "--duration=0s", "-o", path, "pub"};
}

} // namespace

TEST(record_appends_each_snapshot_once_until_it_is_interrupted) {
    const Publisher daemon;
    for (const int signal : {SIGINT, SIGTERM}) {
        const size_t wanted = lines_of(read_file_or_empty("day")).size() + 5;
        Process process(recorder("day"));
        await_lines("day", wanted);
        const Outcome outcome = process.stop(signal);
        ASSERT_TEXT(outcome.err, "");
        ck_assert_int_eq(outcome.status, 0);
    }
    const auto snapshots = snapshots_in("day");
    ck_assert_uint_ge(snapshots.size(), 10);
    for (size_t i = 1; i < 5; i++)
        ck_assert_uint_gt(snapshots[i].uptime_ns, snapshots[i - 1].uptime_ns);
    ASSERT_NEAR(cell("waiting", "open", {"--since=1ms", "day"}), 1);
}

TEST(record_ends_with_its_duration_also_inside_an_interval) {
    Publisher daemon;
    daemon.stop(SIGKILL);
    ASSERT_TEXT(printed({"record", "--duration=50ms", "--interval=1h", "--by-source", "pub"}),
                read_file(daemon.file(".json")));
}

TEST(a_gz_name_is_compressed_and_can_be_appended_to) {
    const Publisher daemon;
    printed(once("day.gz"));
    printed(once("day.gz"));
    ck_assert_uint_eq(lines_of(output_of({"gzip", "-dc", "day.gz"})).size(), 2);
    ASSERT_NEAR(cell("request/db_query", "count", {"day.gz"}), 3);
}

TEST(record_waits_for_a_daemon_and_says_if_none_came) {
    const Outcome nothing = test::latmet({"record", "--duration=20ms", "pub/exampled"});
    ASSERT_CONTAINS(nothing.err, "pub/exampled is not publishing yet; waiting for it");
    ASSERT_CONTAINS(nothing.err, "nothing was recorded");
    ck_assert_int_eq(nothing.status, 2);
    const Process process(recorder("day"));
    ck_assert(eventually([&] { return !process.err().empty(); }));
    const Publisher daemon;
    await_lines("day", 1);
}

TEST(record_by_source_follows_a_name_through_a_restart_and_leaves_out_old_crashes) {
    Publisher().stop(SIGKILL);
    Publisher first;
    Process process(
        latmet_command({"record", "--interval=10ms", "--by-source", "-o", "day", "pub/exampled"}));
    await_lines("day", 1);
    first.stop(SIGKILL);
    const Publisher next;
    ck_assert_int_eq(process.stop(SIGINT).status, 0);
    ASSERT_NEAR(cell("request/db_query", "count", {"day"}), 6);
    ASSERT_CONTAINS(read_file("day"), read_file(first.file(".json")));
}

TEST(record_goes_on_under_its_name_however_logrotate_takes_the_file) {
    setenv("PATH", (std::string("/usr/sbin:") + getenv("PATH")).c_str(), 1);
    require_program("logrotate");
    const Publisher daemon;
    Process process(recorder("day"));
    for (const std::string how : {"create", "nocreate", "copytruncate"}) {
        await_lines("day", 2);
        const std::string first = lines_of(read_file("day"))[0];
        shell("umask 077; printf '%s\\n' \"$PWD/day {\" 'rotate 5' compress " + how +
              " '}' >rules; logrotate -f -s state rules");
        ASSERT_CONTAINS(output_of({"gzip", "-dc", "day.1.gz"}), first);
        await_lines("day", 2);
        ASSERT_LACKS(read_file("day"), first);
    }
    ck_assert_int_eq(process.stop(SIGINT).status, 0);
    ASSERT_CONTAINS(test::latmet({"report", "day", "day.1.gz", "day.2.gz", "day.3.gz"}).out,
                    "db_query");
}

TEST(record_mends_the_end_of_a_recording_before_it_appends) {
    const Publisher daemon;
    const std::string line = KnownRun("earlier").json();
    write_file("cut", line + line.substr(0, 50));
    ASSERT_CONTAINS(test::latmet(once("cut")).err, "cut:2: removed a snapshot that was cut short");
    write_file("unended", line.substr(0, line.size() - 1));
    printed(once("unended"));
    for (const char *path : {"cut", "unended"}) {
        ck_assert_uint_eq(snapshots_in(path).size(), 2);
        ASSERT_TEXT(lines_of(read_file(path))[0] + '\n', line);
    }
}

TEST(record_leaves_alone_a_file_that_it_would_spoil) {
    const Publisher daemon;
    write_file("notes", "my notes\n");
    KnownRun().save("plain.gz");
    write_file("cut.gz", shell("gzip -c <plain.gz; gzip -c <plain.gz | head -c 40").out);
    for (const char *path : {"notes", "plain.gz", "cut.gz"}) {
        const std::string before = read_file(path);
        ASSERT_CONTAINS(refusal(once(path)), std::string("cannot append to ") + path);
        ASSERT_TEXT(read_file(path), before);
    }
    const Process first(recorder("day"));
    await_lines("day", 1);
    ASSERT_CONTAINS(refusal(once("day")), "another process is recording");
}

TEST(a_full_disk_leaves_a_whole_recording) {
    const Publisher daemon;
    const Outcome outcome = shell("ulimit -f 9; latmet record --interval 10ms -o day pub");
    ck_assert_int_eq(outcome.status, 2);
    ASSERT_TEXT(outcome.err, "latmet: day: File too large\n");
    printed({"report", "day"});
}

TEST(record_refuses_bad_usage_before_it_makes_a_file) {
    const Publisher daemon;
    ASSERT_CONTAINS(refusal({"record", "-o", "day", KnownRun().save("a")}), "a: this is a file");
    ASSERT_CONTAINS(refusal({"record", "-o", "day", "--interval=0s", "pub"}), "too short");
    ASSERT_CONTAINS(refusal({"record", "-o", "day", "--duration=5", "pub"}), "has no unit");
    ASSERT_LACKS(output_of({"ls"}), "day");
}
