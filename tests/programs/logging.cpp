// Real programs, with a real syslog daemon and a wall clock that steps.
#include "programs/subject.hpp"

using namespace test;

namespace {

// Runs the script with an rsyslogd of its own, which writes the file `messages`.
std::string output_with_rsyslogd(const std::string &script) {
    const char *path = getenv("PATH");
    setenv("PATH", (std::string(path != nullptr ? path : "/usr/bin") + ":/usr/sbin:/sbin").c_str(),
           1);
    require_program("rsyslogd");
    write_file("rsyslog.conf", R"(
        module(load="imuxsock" SysSock.Name="/dev/log" SysSock.UsePIDFromSystem="off")
        template(name="plain" type="string" string="%programname% %pri-text%%msg%\n")
        *.* action(type="omfile" template="plain" file=")" +
                                   scratch_directory() + R"(/messages")
    )");
    return output_with_private_mounts(R"(
        mkdir dev; mount -t tmpfs none dev
        for node in null urandom; do touch dev/$node; mount --bind /dev/$node dev/$node; done
        mount --rbind dev /dev
        rsyslogd -n -f "$PWD/rsyslog.conf" -i "$PWD/rsyslog.pid" & trap 'kill $!; wait' EXIT
        until_true test -S /dev/log
        )" + script);
}

} // namespace

TEST(rsyslogd_gets_both_kinds_of_line_under_the_programs_own_ident_and_facility) {
    const std::string messages = output_with_rsyslogd(R"(
        "$subject" syslog
        until_true grep -qs 'own line' messages
        cat messages)");
    ASSERT_CONTAINS(
        messages,
        "subjectd local3.warning Warning: Note very large processing time from 100%s slow: usec=");
    ASSERT_CONTAINS(messages, "subjectd local3.info Average latency of serve: avg_usec=");
    ASSERT_CONTAINS(messages, "subjectd local3.info the program's own line");
    ASSERT_LACKS(messages, "masked");
}

TEST(the_longest_json_line_is_valid_after_rsyslogd) {
    require_program("jq");
    const std::string facts = output_with_rsyslogd(R"sh(
        LATMET=lines=json "$subject" longest
        until_true grep -qs '}$' messages
        grep '}$' messages | cut -d' ' -f3- >line
        jq -c '[.event, .label[8:11], (.steps | length), .thread == .pid]' line
        wc -c <line)sh");
    const std::vector<std::string> lines = lines_of(facts);
    if (is_on_musl())
        ck_assert(lines.at(0).starts_with(R"(["slow",)") && lines[0].ends_with(",8,true]"));
    else
        ASSERT_TEXT(lines.at(0), R"(["slow","\t\n\u000b",8,true])");
    ck_assert_int_gt(std::stoi(lines.at(1)), is_on_musl() ? 500 : 2048);
}

TEST(a_wall_clock_that_steps_changes_no_duration_and_no_interval) {
    if (other_platform != nullptr)
        skip("libfaketime is built for this system's C library");
    require_program("faketime");
    write_file("offset", "+0\n");
    const Outcome outcome =
        run({"faketime", "-m", "-f", "+0", "env", "-u", "FAKETIME", "DONT_FAKE_MONOTONIC=1",
             "FAKETIME_NO_CACHE=1", "FAKETIME_TIMESTAMP_FILE=offset",
             "LATMET=log=stderr; limit=1min", subject_path, "steps"});
    ASSERT_TEXT(outcome.out, "-1 h\n+1 h\nlongest is short\n");
    const std::vector<std::string> lines = lines_of(outcome.err);
    ck_assert_uint_ge(lines.size(), 2);
    for (const std::string &line : lines) {
        ck_assert_msg(line.starts_with("Average latency of serve: "), "%s", line.c_str());
        const double window_sec = std::stod(line.substr(line.rfind('=') + 1));
        // The last one is cut short by the exit.
        ck_assert((window_sec >= 1 || &line == &lines.back()) && window_sec < 60);
    }
}

TEST(a_summary_that_is_not_yet_due_is_written_at_exit) {
    for (const std::string monitor : {"off", "on"}) {
        const Outcome outcome = run(subject("record", "log=stderr; monitor=" + monitor));
        ck_assert_uint_eq(count_in(outcome.err, "Warning: "), 5);
        ck_assert(
            outcome.err.ends_with("\nSuppressed 2 slow calls from call: worst_usec=4000006\n"));
    }
}

TEST(clock_tsc_falls_back_and_says_so_once_where_the_kernel_uses_another_source) {
    const std::string text = output_with_private_mounts(R"(
        echo hpet >source
        mount --bind source /sys/devices/system/clocksource/clocksource0/current_clocksource
        LATMET='clock=tsc; log=stderr; report=report.json' "$subject" record 2>&1
        cat report.json)");
    ck_assert_uint_eq(count_in(text, "latmet: using the monotonic clock in place of clock=tsc"), 1);
    ASSERT_CONTAINS(text, R"("clock":"monotonic")");
}
