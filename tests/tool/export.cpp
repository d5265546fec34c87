// `latmet export`, as Prometheus text and as folded stacks.
#include "tool/fixture.hpp"

#include <filesystem>

using namespace test;

namespace {

size_t occurrences(const std::string &text, const std::string &part) {
    size_t count = 0;
    for (size_t place = 0; (place = text.find(part, place)) != std::string::npos; place++)
        count++;
    return count;
}

} // namespace

TEST(prometheus_text_has_a_series_set_for_each_path_and_one_type_line) {
    const std::string a = KnownRun("a").call("a.b", 1).call("rpc", millisecond).save("a");
    const std::string b = KnownRun("b").call("a_b", 1).call("rpc", second, 2).save("b");
    const std::string text = printed({"export", "--format", "prometheus", a, b});
    ck_assert_uint_eq(occurrences(text, "latmet_duration_seconds_count{"), 3);
    ck_assert_uint_eq(occurrences(text, "# TYPE latmet_duration_seconds "), 1);
    ASSERT_CONTAINS(text, "latmet_duration_seconds_sum{timer=\"rpc\"} 2.001\n");
    ASSERT_CONTAINS(text, "latmet_duration_seconds_bucket{timer=\"rpc\",le=\"0.001\"} 1\n");
    require_program("promtool");
    output_of({"promtool", "check", "metrics"}, text);
}

TEST(prometheus_text_names_its_daemon_and_counts_failed_calls) {
    const std::string a = KnownRun("a").call("rpc", 1, 5).fail("rpc", 1, 2).call("db", 1).save("a");
    const std::string text = printed({"export", "--format", "prometheus", a});
    ASSERT_CONTAINS(text, "latmet_failed_calls_total{daemon=\"a\",timer=\"rpc\"} 2\n");
    ASSERT_CONTAINS(text, "latmet_failed_calls_total{daemon=\"a\",timer=\"db\"} 0\n");
    ASSERT_CONTAINS(text, "latmet_memory_bytes{daemon=\"a\"} ");
}

TEST(folded_stacks_hold_self_time) {
    KnownRun run;
    run.call("req", 100).call("req/db", 70).call("a;b/c d", 5).timer("req").totals.self_ns = 30;
    run.timer("open").open_count = 1;
    ASSERT_TEXT(printed({"export", "--format", "folded", "-"}, run.json()),
                "req 30\nreq;db 70\na:b;c d 5\n");
}

TEST(an_output_file_is_replaced_whole_or_not_at_all) {
    const std::string a = KnownRun("a").call("x", 1).save("a");
    const std::string b = KnownRun("b").call("x", 2).save("b");
    std::filesystem::permissions(a, std::filesystem::perms(0600));
    ASSERT_TEXT(printed({"merge", "-o", a, a, b}), "");
    ASSERT_TEXT(rows("count", {a}), "x,2");
    ck_assert(std::filesystem::status(a).permissions() == std::filesystem::perms(0600));
    refusal({"merge", "-o", a, "./missing"});
    ck_assert_int_eq(shell("ulimit -f 0; latmet merge -o a b").status, 2);
    ASSERT_TEXT(rows("count", {a}), "x,2");
    ASSERT_LACKS(output_of({"ls", "-a"}), ".tmp");
}

TEST(an_export_does_not_replace_the_snapshot_that_it_reads) {
    const KnownRun run = KnownRun().call("x", 1);
    const std::string a = run.save("a.json");
    std::filesystem::create_symlink(a, "link");
    for (const char *output : {"a.json", "./a.json", "link"})
        ASSERT_CONTAINS(refusal({"export", "--format=html", "-o", output, a}), "would replace");
    ASSERT_CONTAINS(refusal({"export", "--format=folded", "-o", a, "link"}), "would replace");
    ck_assert_int_eq(shell("latmet export --format=folded -o a.json - < a.json").status, 2);
    for (const char *output : {"a.json", "link"})
        ASSERT_CONTAINS(refusal({"export", "--format=folded", "-o", output, "."}), "would replace");
    ASSERT_TEXT(read_file(a), run.json());
    write_file("a.folded", "");
    printed({"export", "--format=folded", "-o", "a.folded", "."});
    ASSERT_TEXT(read_file("a.folded"), "x 1\n");
}

TEST(an_output_name_may_ask_for_gzip_or_be_a_link) {
    const std::string a = KnownRun().call("x", 1).save("a");
    printed({"export", "--format=folded", "-o", "out.gz", a});
    ASSERT_TEXT(output_of({"gzip", "-dc", "out.gz"}), "x 1\n");
    std::filesystem::create_symlink("real", "link");
    printed({"export", "--format=folded", "-o", "link", a});
    ASSERT_TEXT(read_file("real"), "x 1\n");
}

TEST(a_failed_write_is_an_error) {
    const std::string a = KnownRun().call("x", 1).save("a");
    ASSERT_TEXT(refusal({"merge", "-o", "no/such", a}), "no/such: No such file or directory");
    const Outcome full = shell("latmet report a >/dev/full");
    ck_assert_int_eq(full.status, 2);
    ASSERT_TEXT(full.err, "latmet: standard output: No space left on device\n");
}
