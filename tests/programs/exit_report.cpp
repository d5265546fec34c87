// The `report` setting, and what other programs make of the formats.
#include "programs/subject.hpp"

#include <sys/stat.h>

using namespace test;

TEST(the_reports_name_chooses_its_format_and_means_what_it_did_at_the_start) {
    mkdir("out", 0700);
    for (const std::string name : {"r.json", "r.prom", "r.txt"})
        output_of(subject("record", "log=none; name=batch; report=out/" + name));
    ck_assert(files_in("out") == (std::vector<std::string>{"r.json", "r.prom", "r.txt"}));
    ASSERT_CONTAINS(read_file("out/r.json"), R"({"path":"negative","count":1,"total_ns":0,)");
    ASSERT_CONTAINS(read_file("out/r.prom"), "latmet_duration_seconds_count{timer=\"call\"} 7\n");
    ck_assert(read_file("out/r.txt").starts_with("batch (pid "));
}

TEST(the_report_has_calls_made_in_exit_handlers_and_may_go_to_a_stream) {
    ASSERT_CONTAINS(run(subject("record", "log=none; report=-")).err, "\nlate ");
    ASSERT_CONTAINS(run(subject("record", "log=none; report=/dev/fd/1")).out, "\nlate ");
}

TEST(each_process_that_recorded_something_writes_a_report_under_its_pid) {
    mkdir("out", 0700);
    output_of(subject("nothing", "report=out/%p.txt"));
    ck_assert_uint_eq(files_in("out").size(), 0);
    Process parent(subject("fork", "report=out/%p.txt"));
    const std::string parents_file = "out/" + std::to_string(parent.pid()) + ".txt";
    parent.wait();
    ck_assert_uint_eq(files_in("out").size(), 2);
    ASSERT_CONTAINS(read_file(parents_file), "\nparent ");
}

TEST(a_report_that_cannot_be_written_is_logged_and_the_old_one_stays) {
    write_file("report.json", "old");
    const std::string limited = R"sh((ulimit -f 0; "$0" record; echo "status $?") 2>&1 | cat)sh";
    const std::string text = output_of(
        {"env", "LATMET=log=stderr; report=report.json", "bash", "-c", limited, subject_path});
    ASSERT_CONTAINS(text, "/report.json: File too large\n");
    ASSERT_CONTAINS(text, "status 0\n");
    ASSERT_TEXT(read_file("report.json"), "old");
    ASSERT_LACKS(output_of({"ls", "-A"}), ".tmp");
}

TEST(promtool_accepts_the_export_whatever_bytes_the_names_hold) {
    require_program("promtool");
    output_of(subject("bytes", "log=none; report=report.prom"));
    const std::string text = read_file("report.prom");
    // The 128 invalid bytes all become U+FFFD.
    ck_assert_uint_eq(count_in(text, "\nlatmet_duration_seconds_count{"), 127 + 1 + 10);
    const Outcome outcome = run({"promtool", "check", "metrics"}, text);
    ASSERT_TEXT(outcome.err + outcome.out, "");
    ck_assert_int_eq(outcome.status, 0);
}

TEST(a_strict_json_parser_gets_back_every_name_and_label) {
    require_program("python3");
    output_of(subject("bytes", "log=none; name=\xff\x01; report=report.json"));
    const std::string script = R"(
import json
snapshot = json.loads(open("report.json", "rb").read().decode("utf-8"))
timers = {timer["path"]: timer for timer in snapshot["timers"]}
assert all(timers["<%c>" % byte]["slowest"][0]["label"] == "<%c>" % byte for byte in range(1, 128))
assert all(call["path"] == call["label"] for call in snapshot["open"] + snapshot["slow_calls"])
print(len(snapshot["timers"]), timers["<\ufffd>"]["count"], len(snapshot["open"]), ascii(snapshot["source"]["name"]))
)";
    ASSERT_TEXT(output_of({"python3", "-c", script}), "138 128 265 '\\ufffd\\x01'\n");
}
