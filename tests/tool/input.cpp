// Reading snapshots and recordings: whole, compressed, cut short and malformed.
#include "tool/fixture.hpp"

#include "support/read_snapshots.hpp"
#include "tool/base/error.hpp"

using namespace test;

namespace {

constexpr const char *version_1 = SOURCE_ROOT "/tests/samples/version-1.json";

std::string with(std::string text, const std::string &old_part, const std::string &new_part) {
    ASSERT_CONTAINS(text, old_part);
    return text.replace(text.find(old_part), old_part.size(), new_part);
}

std::string plain() {
    return KnownRun().call("x", 1000, 2).count("c", 1).at(1).json();
}

std::string fault_in(const std::string &content) {
    write_file("bad.json", content);
    return refusal({"report", "bad.json"});
}

} // namespace

TEST(the_sample_of_each_release_opens_whole) {
    require_program("jq");
    for (const char *sample : {version_1, SOURCE_ROOT "/tests/samples/version-1-of-0.2.0.json",
                               SOURCE_ROOT "/tests/samples/version-1-with-stacks.json",
                               SOURCE_ROOT "/tests/samples/version-1-with-waits.json"}) {
        write_file("read", printed({"merge", sample}));
        write_file("sample", read_file(sample));
        ASSERT_TEXT(
            shell("jq -n --slurpfile a sample --slurpfile b read '[$a | paths(scalars) as $p"
                  " | select(getpath($p) != ($b | getpath($p))) | $p]' -c")
                .out,
            "[]\n");
    }
    ASSERT_TEXT(rows("count,total,open", {"--flat", "--sort=path", version_1}),
                "ages,3,27000000000000000000,0 compile/file,2,71500000,1 "
                "request,2,2600000000,0 request/db,1,1500000000,0 waiting,0,0,1");
}

TEST(a_snapshot_reads_the_same_however_it_was_saved) {
    require_program("jq");
    write_file("clean", KnownRun().call("é{\"\\", 1000, 2).call("x}", 77).count("c", 1).json());
    const std::string expected = printed({"merge", "clean"});
    for (const char *saving :
         {"jq . clean", "jq -S --tab . clean", "jq -a . clean | sed 's/^ *//'", "cat clean clean",
          "jq -j -c . clean clean", "jq . clean clean", "gzip -c clean", "gzip -c clean clean",
          "printf '\\357\\273\\277'; cat clean; printf '\\357\\273\\277'; cat clean",
          "jq . clean | sed 's/$/\\r/'", "echo; echo ' '; cat clean; echo", "tr -d '\\n' <clean",
          "gzip -c clean; head -c 99 /dev/zero", "head -c 99 /dev/zero; cat clean",
          "jq '.new = {a: [1.5, null, true]} | .timers[0].new = \"}\"' clean"}) {
        write_file("saved", shell(saving).out);
        ASSERT_TEXT(printed({"merge", "saved"}), expected);
        ASSERT_TEXT(printed({"merge", "-"}, read_file("saved")), expected);
    }
}

TEST(reads_may_end_at_any_byte) {
    const std::string line = KnownRun().call("a\\\"{", 5).json();
    for (size_t size = 0; size < line.size() + 9; size++) {
        // The reader takes 64 KiB at a time.
        const std::string text = std::string(65536 - size, ' ').append("\xef\xbb\xbf").append(line);
        ASSERT_TEXT(to_json(latmet::tool::read_snapshots("x", text).at(0)), line);
    }
}

TEST(data_after_the_last_gzip_member_is_not_dropped_in_silence) {
    write_file("a", plain());
    for (const char *saving : {"gzip -c a; cat a", "gzip -c a; head -c 5000 /dev/zero; gzip -c a"})
        ASSERT_CONTAINS(fault_in(shell(saving).out),
                        "the gzip data is damaged: other data follows it");
}

TEST(only_the_essential_keys_are_needed) {
    write_file("a", R"({"format":"latmet-snapshot","version":1,"timers":[{"path":"x","count":1.0,)"
                    R"("total_ns":1e+20,"min_ns":5,"max_ns":5,"stddev_ns":0}]})");
    write_file("b", read_file("a"));
    const Outcome outcome =
        test::latmet({"report", "--format=csv", "--columns=count,self,p50", "a", "b"});
    ASSERT_TEXT(outcome.out, "path,count,self,p50\nx,2,200000000000000000000,\n");
    ASSERT_CONTAINS(outcome.err, "calls are missing from the histogram");
}

TEST(nothing_of_one_snapshot_stays_in_the_next) {
    const std::string bare = R"({"format":"latmet-snapshot","version":1,"timers":[)"
                             R"({"path":"x","count":0,"total_ns":0}]})";
    ASSERT_TEXT(to_json(latmet::tool::read_snapshots("a", read_file(version_1) + bare).back()),
                to_json(latmet::tool::read_snapshots("a", bare).back()));
}

TEST(a_recording_cut_at_any_byte_is_read_up_to_there) {
    const std::string line = read_file(version_1);
    for (size_t size = 1; size + 1 < line.size(); size++)
        ck_assert_uint_eq(latmet::tool::read_snapshots("a", line + line.substr(0, size)).size(), 1);
}

TEST(a_cut_recording_gets_a_warning) {
    KnownRun run;
    write_file("first", run.call("x", 1).at(1).json());
    write_file("second", run.call("x", 1).at(2).json());
    for (const char *crash :
         {"cat first; head -c 100 second", "cat first; head -c 100 second; echo",
          "cat first; head -c 100 /dev/zero", "gzip -c first; gzip -c second | head -c 100",
          "gzip -c first; gzip -c second | head -c 5"}) {
        write_file("cut", shell(crash).out);
        const Outcome outcome = test::latmet({"export", "--format=folded", "cut"});
        ASSERT_TEXT(outcome.err,
                    "latmet: warning: cut:2: the recording is cut short; read up to there\n");
        ASSERT_TEXT(outcome.out, "x 1\n");
        ck_assert_int_eq(outcome.status, 0);
    }
}

TEST(a_cut_line_in_the_middle_is_an_error) {
    const std::string line = plain();
    for (size_t size = 1; size + 1 < line.size(); size++) {
        try {
            latmet::tool::read_snapshots("a",
                                         (line + line.substr(0, size)).append("\n").append(line));
            ck_abort_msg("a cut at %zu went unnoticed", size);
        } catch (const latmet::tool::Error &error) {
            ASSERT_CONTAINS(error.what(), "a:2: this snapshot is cut short, and others follow");
        }
    }
}

TEST(a_file_with_no_whole_snapshot_is_an_error) {
    ASSERT_TEXT(fault_in(""), "bad.json:1: there is no snapshot: the input is empty");
    ASSERT_TEXT(fault_in("\n \n"), "bad.json:1: there is no snapshot: the input is empty");
    ASSERT_TEXT(fault_in(plain().substr(0, 99)),
                "bad.json:1: there is no whole snapshot: the first is cut short");
    ASSERT_CONTAINS(refusal({"report", "./missing"}), "./missing: no such file");
}

TEST(an_empty_file_among_others_is_left_out) {
    shell(": >empty; gzip -c empty >empty.gz");
    write_file("full", plain());
    for (const char *command : {"report", "report --since=1h", "top"}) {
        const Outcome outcome = shell(std::string("latmet ") + command + " empty full empty.gz");
        ck_assert_int_eq(outcome.status, 0);
        ASSERT_CONTAINS(outcome.out, "1.00 µs");
        ASSERT_CONTAINS(outcome.err, "empty.gz is empty, and is left out");
        ck_assert_int_eq(shell(std::string("latmet ") + command + " empty empty.gz").status, 2);
    }
}

TEST(other_files_are_named_for_what_they_are) {
    ASSERT_CONTAINS(fault_in("{\"a\": 1}"), "bad.json:1: this JSON is not a latmet snapshot");
    ASSERT_CONTAINS(fault_in(plain() + "\n{}"), "bad.json:3: this JSON is not a latmet snapshot");
    ASSERT_CONTAINS(fault_in("[1]"), "bad.json:1: this is a JSON array");
    ASSERT_CONTAINS(fault_in(plain() + "hello\n"), "bad.json:2: expected a latmet snapshot");
    ASSERT_CONTAINS(fault_in("\xff\xfe{"), "UTF-16");
    ASSERT_CONTAINS(fault_in(shell("echo {} | gzip | gzip").out), "compressed twice");
    ASSERT_CONTAINS(fault_in("BZh91AY"), "compressed, and not with gzip");
    ASSERT_CONTAINS(fault_in("\x1f\x8b not gzip at all"), "the gzip data is damaged");
}

TEST(a_newer_format_is_refused_before_its_values_are) {
    ASSERT_TEXT(fault_in(R"({"timers":7,"version":2,"format":"latmet-snapshot"})"),
                "bad.json:1: the snapshot has format version 2, and this latmet reads up to 1; use "
                "a newer latmet");
}

TEST(a_bad_value_gives_its_line_and_key) {
    const auto fault = [](const char *good, const std::string &bad) {
        return fault_in(plain() + with(plain(), good, '\n' + bad));
    };
    ASSERT_TEXT(fault("\"count\":2", "\"count\":-2"),
                "bad.json:3: \"count\" must be a whole number that is not negative, not -2");
    for (const char *count : {"2.5", "\"2\"", "null", "true", "[2]", "2x", "1e999", "NaN", "2e19"})
        ASSERT_CONTAINS(fault("\"count\":2", std::string("\"count\":") + count),
                        "bad.json:3: \"count\" must be");
    ASSERT_CONTAINS(fault("\"total_ns\":2000", "\"total_ns\":1e39"), "less than 2^128");
    ASSERT_CONTAINS(fault("\"stddev_ns\":0", "\"stddev_ns\":-1"), ":3: \"stddev_ns\" must be");
    ASSERT_CONTAINS(fault("\"2027-01", "\"2027-13"), ":3: \"time\" must be an ISO 8601 time");
    ASSERT_CONTAINS(fault("\"x\"", "\"\xff\""), ":3: the text is not valid UTF-8");
    ASSERT_CONTAINS(fault("\"x\"", "7"), ":3: \"path\" must be valid text, not 7");
    ASSERT_CONTAINS(fault("\"x\"", "\"\""), ":3: \"path\" must be a name");
    ASSERT_CONTAINS(fault("[1000,2]", "[1000,1],[5,1]"), ":3: \"histogram\" must be in ascending");
    ASSERT_CONTAINS(fault("[1000,2]", "[1000]"), ":3: \"histogram\" must hold");
    ASSERT_CONTAINS(fault("\"min_ns\":1000", "\"min_ns\":null"), "\"x\" has no \"min_ns\"");
    ASSERT_CONTAINS(fault("\"min_ns\":1000", "\"min_ns\":1001"), "above its \"max_ns\"");
    ASSERT_CONTAINS(fault("\"count\":2", "\"count\":0"), "but no calls");
    ASSERT_CONTAINS(fault("\"open\":[]", "\"open\":[{}]"), ":3: an open call has no \"path\"");
    ASSERT_CONTAINS(fault("\"slow_calls\":[]", "\"slow_calls\":[{}]"), ":3: a slow call has no");
    ASSERT_CONTAINS(fault("\"timers\"", "\"others\""), "has no \"timers\"");
    ASSERT_CONTAINS(fault("1}],\"open\"", R"(1},{"path":"c","value":2}],"open")"),
                    ":3: the path \"c\" is there twice");
    ASSERT_CONTAINS(fault("\"p50_ns\":1000", "\"p50_ns\":oops"), "must be a JSON value");
    ASSERT_CONTAINS(fault(",\"self_ns\"", "\"self_ns\""), "this is not valid JSON");
}
