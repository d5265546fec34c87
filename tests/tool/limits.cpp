// The limits on input: what is just inside each opens, and what is past it is refused.
#include "tool/fixture.hpp"

#include "tool/input/limits.hpp"

using namespace test;

namespace {

// The item that many times, with commas between. Its "#" becomes its number.
std::string list_of(size_t count, const std::string &item) {
    const size_t mark = item.find('#');
    std::string list = "[";
    for (size_t i = 0; i < count; i++) {
        list += i != 0 ? "," : "";
        list += mark == std::string::npos ? item
                                          : std::string(item).replace(mark, 1, std::to_string(i));
    }
    return list + ']';
}

std::string idle_timer(const std::string &path, const std::string &more_keys = "") {
    return R"({"count":0,"total_ns":0,"path":")" + path + '"' + more_keys + '}';
}

std::string snapshot_of_timers(const std::string &timers, const std::string &more_keys = "") {
    return R"({"format":"latmet-snapshot","version":1,"timers":)" + timers + more_keys + '}';
}

std::string snapshot_with(const std::string &key, const std::string &value) {
    return snapshot_of_timers("[]", ",\"" + key + "\":" + value);
}

// "a/a/a" for 3.
std::string path_of_depth(size_t levels) {
    std::string path = "a";
    while (--levels != 0)
        path += "/a";
    return path;
}

std::string why_refused(const std::string &input) {
    const std::string message = refusal({"report", "-"}, input);
    ck_assert(message.starts_with("standard input:1: "));
    return message.substr(message.find(":1: ") + 4);
}

// Checks the inputs that `input_of` makes for `most`, and for one more.
void check_limit(size_t most, const auto &input_of, const char *message) {
    printed({"report", "-"}, input_of(most));
    ASSERT_CONTAINS(why_refused(input_of(most + 1)), message);
}

std::string refusal_by_shell(const std::string &script) {
    const Outcome outcome = shell(script);
    ck_assert_int_eq(outcome.status, 2);
    return outcome.err;
}

constexpr const char *only_filler = "there is no snapshot in 256 MiB of blanks or zeros\n";

} // namespace

TEST(nesting_past_64_is_refused) {
    const auto nested = [](size_t depth) {
        return snapshot_with("extra", std::string(depth - 1, '[') + std::string(depth - 1, ']'));
    };
    check_limit(64, nested, "the JSON is nested deeper than 64");
    ASSERT_TEXT(why_refused(nested(100000)), "the JSON is nested deeper than 64");
}

TEST(a_snapshot_over_256_mib_is_refused) {
    ASSERT_CONTAINS(
        refusal_by_shell("{ echo '{\"format\":'; yes \"$(printf %999s)\"; } | latmet report -"),
        "latmet: standard input:1: the snapshot is larger than 256 MiB\n");
}

// The limit on file size would stop a copy that was made before the reading.
TEST(endless_zeros_are_refused_without_filling_the_disk) {
    ASSERT_CONTAINS(
        refusal_by_shell("ulimit -f 600000; TMPDIR=. latmet report --since=1m /dev/zero"),
        only_filler);
}

TEST(endless_blanks_after_a_snapshot_are_refused) {
    KnownRun().call("x", 1).save("a");
    ASSERT_CONTAINS(refusal_by_shell("{ cat a; yes ' '; } | latmet report -"), only_filler);
}

TEST(endless_zeros_after_gzip_are_refused) {
    KnownRun().call("x", 1).save("a");
    ASSERT_CONTAINS(refusal_by_shell("{ gzip -c a; cat /dev/zero; } | latmet report -"),
                    "other data follows it");
}

TEST(the_hole_that_logrotate_leaves_may_be_of_any_size) {
    KnownRun().call("x", 1).save("a");
    shell("truncate -s 257M rotated; cat a >>rotated");
    ASSERT_TEXT(rows("count", {"rotated"}), "x,1");
}

TEST(a_pipe_is_read_twice_whether_or_not_it_is_compressed) {
    KnownRun run;
    std::string recording;
    for (uint64_t i = 1; i <= 500; i++)
        recording += run.call("x", 1).at(i).json();
    write_file("a", recording);
    for (const std::string feed : {"cat a", "gzip -c a"})
        ASSERT_TEXT(shell(feed + " | latmet report --since=7s --format=csv --columns=count -").out,
                    "path,count\nx,7\n");
}

TEST(each_kind_of_list_has_a_limit) {
    const auto check = [](const char *key, const char *item, size_t most, const char *message) {
        check_limit(
            most, [&](size_t count) { return snapshot_with(key, list_of(count, item)); }, message);
    };
    check("open", R"({"path":"x"})", 10000, "\"open\" has more than 10000 items");
    check("slow_calls", R"({"path":"x"})", 1000, "\"slow_calls\" has more than 1000 items");
    check_limit(
        10000,
        [](size_t count) {
            return snapshot_of_timers(
                list_of(1, idle_timer("x", ",\"histogram\":" + list_of(count, "[#,0]"))));
        },
        "\"histogram\" has more than 10000 items");
    ASSERT_TEXT(why_refused(snapshot_with("deadlocks", list_of(11, list_of(10000, "#")))),
                "\"deadlocks\" has more than 100000 threads");
    printed({"report", "-"}, snapshot_with("of_a_later_release", list_of(20000, "0")));
}

TEST(texts_have_a_limit) {
    const auto source_with = [](const std::string &key) {
        return [key](size_t size) {
            return snapshot_with("source", "{\"" + key + "\":\"" + std::string(size, 'x') + "\"}");
        };
    };
    check_limit(65536, source_with("host"), "\"host\" must be at most 65536 bytes long");
    check_limit(1024, source_with("name"), "the source's name is longer than 1024 bytes");
}

TEST(the_ancestors_of_paths_count_towards_the_limits_on_rows) {
    ASSERT_CONTAINS(
        why_refused(snapshot_of_timers(list_of(50001, idle_timer("#/" + path_of_depth(19))))),
        "there are more than 1000000 rows");
    ASSERT_TEXT(why_refused(snapshot_of_timers(list_of(1, idle_timer(path_of_depth(32000))))),
                "the paths and their ancestors come to more than 256 MiB");
}

TEST(the_deepest_path_that_the_library_can_write_opens) {
    // 100 nested scopes, whose names of 255 bytes have 128 levels each.
    write_file("deep", snapshot_of_timers(list_of(1, idle_timer(path_of_depth(12800)))));
    ASSERT_TEXT(rows("count", {"--by-name", "deep"}), "a,0");
}

TEST(slow_calls_may_all_be_inside_each_other) {
    KnownRun run;
    for (uint64_t id = 1; id <= latmet::tool::max_slow_calls; id++) {
        latmet::tool::SlowCall &call = run.snapshot.slow_calls.emplace_back();
        call.path = "x" + std::to_string(id);
        call.id = id;
        call.parent = id - 1;
        call.ns = second - id;
    }
    ASSERT_CONTAINS(printed({"export", "--format=html", run.save("a")}), R"("indent":998,)");
}
