#include "support/files.hpp"
#include "support/library.hpp"
#include "support/process.hpp"

namespace {

// Real snapshots, which between them have every key.
std::string samples() {
    return test::read_file(SOURCE_ROOT "/tests/samples/version-1-of-0.2.0.json") +
           test::read_file(SOURCE_ROOT "/tests/samples/version-1-with-stacks.json") +
           test::read_file(SOURCE_ROOT "/tests/samples/version-1-with-waits.json");
}

// Every list in it has an entry.
std::string full_snapshot() {
    test::use_fake_clock();
    test::configure("log=none");
    latmet_span slow = LATMET_BEGIN("call");
    latmet_span open = LATMET_BEGIN("call");
    latmet_span_label(&slow, "slow");
    latmet_span_label(&open, "open");
    test::advance(2 * test::sec);
    latmet_end(&slow);
    LATMET_COUNT("events", 1);
    return test::exported(LATMET_JSON);
}

// A line for each key in the sample that the input lacks, or has with another type.
constexpr const char *lost_keys = R"jq(
    def shape: [paths as $path
                | ($path | map(if type == "number" then "[]" else . end) | join(".")) as $key
                | $key, (getpath($path) | values | "\($key): \(type)")] | unique;
    (($sample[0] | shape) - shape)[])jq";

} // namespace

TEST(no_key_of_the_stored_snapshot_vanishes_or_changes_type) {
    test::require_program("jq");
    const std::string sample = SOURCE_ROOT "/tests/samples/version-1.json";
    ASSERT_TEXT(
        test::output_of({"jq", "-r", "--slurpfile", "sample", sample, lost_keys}, full_snapshot()),
        "");
}

TEST(every_key_of_a_snapshot_is_in_the_manual) {
    test::require_program("jq");
    const std::string page = test::read_file(SOURCE_ROOT "/man/latmet-snapshot.5");
    for (const std::string &key : test::lines_of(test::output_of(
             {"jq", "-r", "[paths[] | strings] | unique[]"}, full_snapshot() + samples())))
        ASSERT_CONTAINS(page, "\\fB" + key + "\\fP");
}

TEST(every_declared_key_is_in_a_sample) {
    const std::string sample = samples();
    for (const std::string &key : test::lines_of(
             test::output_of({"grep", "-oP", R"(LATMET_KEY(\((?!Totals,)[^,]+, |_NAMED\(")\K\w+)",
                              SOURCE_ROOT "/src/stats/snapshot.hpp"})))
        ASSERT_CONTAINS(sample, '"' + key + "\":");
}
