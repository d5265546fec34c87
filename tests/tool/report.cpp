// `latmet report`: its columns, their order and its formats.
#include "tool/fixture.hpp"

#include "tool/base/text.hpp"

using namespace test;

namespace {

KnownRun server() {
    KnownRun run;
    run.call("request", 10 * millisecond, 4).call("request/parse", millisecond, 4);
    run.call("request/db", 6 * millisecond, 5).timer("request").totals.self_ns = 6 * millisecond;
    run.call("compile/file", 20 * millisecond, 3).call("compile/link", 40 * millisecond);
    return run.count("cache/hit", 30).at(60);
}

std::string hostile_snapshot() {
    const std::string name = "a\x1b[31m\a\xc2\x9b\nb";
    KnownRun run(name);
    run.snapshot.source.host = name;
    run.call(name, 5).count(name, 1).timer(name).slowest = {{name, 5}};
    run.snapshot.open = {{name, name, 1, 1, true}};
    run.snapshot.slow_calls = {{name, name, 1, 1, 0}};
    return run.save("hostile.json");
}

void assert_fits(const std::string &text, size_t width) {
    for (const std::string &line : lines_of(text))
        ck_assert_msg(latmet::tool::width_of(line) <= width, "too wide: %s", line.c_str());
}

Command without_colour(const Arguments &arguments) {
    Command command = latmet_command(arguments);
    command.insert(command.begin(), {"env", "NO_COLOR=1"});
    return command;
}

} // namespace

TEST(a_report_is_a_tree_with_the_largest_total_first) {
    ASSERT_TEXT(printed({"report", "--columns", "count,total,self,percent", server().save("a")}),
                "exampled (pid 812 on n1) at 2027-01-05T10:01:00.000Z, after 60.0 s\n"
                "\n"
                "path     count    total     self  percent\n"
                "compile      -   100 ms        -   100.0%\n"
                "  file       3  60.0 ms  60.0 ms    60.0%\n"
                "  link       1  40.0 ms  40.0 ms    40.0%\n"
                "request      4  40.0 ms  6.00 ms   100.0%\n"
                "  db         5  30.0 ms  30.0 ms    75.0%\n"
                "  parse      4  4.00 ms  4.00 ms    10.0%\n"
                "\n"
                "Counters:\n"
                "        30  cache/hit\n");
}

TEST(every_column_has_its_value) {
    KnownRun run;
    for (const uint64_t ms : {200U, 1000U, 2800U, 500U})
        run.call("a", ms * millisecond);
    run.timer("a").open_count = 2;
    run.timer("a").oldest_open_ns = 7;
    const std::string file = run.at(10).save("a.json");
    ASSERT_TEXT(rows("count,total,self,mean,min,max,slow_count,slow_time,open,oldest_open", {file}),
                "a,4,4500000000,4500000000,1125000000,200000000,2800000000,1,2800000000,2,7");
    ASSERT_TEXT(rows("p90,p99,p999,percent,rate,busy", {file}),
                "a,2800000000,2800000000,2800000000,100,0.4,0.45");
    ASSERT_NEAR(cell("a", "slow_ratio", {file}), 0.622222);
    ASSERT_NEAR(cell("a", "stddev", {file}) / 1e9, 1.008402);
    ck_assert_double_eq_tol(cell("a", "p50", {file}), 5e8, 5e6);
}

TEST(no_data_is_null_or_empty_and_never_zero) {
    KnownRun run;
    run.timer("a").open_count = 1;
    ASSERT_TEXT(
        printed({"report", "--format", "json", "--columns", "count,mean,p99", "-"}, run.json()),
        "{\"rows\":[\n{\"path\":\"a\",\"count\":0,\"mean\":null,\"p99\":null}\n]}\n");
    ASSERT_TEXT(rows("min,max,stddev,slow_ratio,percent", {run.save("a")}), "a,,,,,");
}

TEST(csv_and_json_have_every_column_by_default) {
    const std::string heading = "path,count,total,self,mean,min,max,stddev,p50,p90,p99,p999,"
                                "slow_count,slow_time,slow_ratio,open,oldest_open,percent";
    const std::string file = server().save("a");
    ASSERT_TEXT(lines_of(printed({"report", "--format=csv", file}))[0], heading);
    ASSERT_TEXT(lines_of(printed({"report", "--format=csv", "--until", "0s", file}))[0],
                heading + ",rate,busy");
}

TEST(totals_past_64_bits_are_exact) {
    const std::string a = KnownRun("a").call("x", UINT64_MAX, 3).save("a");
    const std::string b = KnownRun("b").call("x", 2).save("b");
    ASSERT_TEXT(rows("total", {a, b}), "x,55340232221128654847");
}

TEST(a_flat_list_sorts_on_a_hidden_column) {
    ASSERT_TEXT(rows("count", {"--flat", "--sort", "mean", server().save("a")}),
                "compile/link,1 compile/file,3 request,4 request/db,5 request/parse,4");
}

TEST(rows_sort_by_path_or_as_first_seen) {
    const std::string file = server().save("a");
    ASSERT_TEXT(rows("path", {"--sort", "path", file}),
                "compile compile/file compile/link request request/db request/parse");
    ASSERT_TEXT(rows("path", {"--sort", "first-seen", file}),
                "request request/parse request/db compile compile/file compile/link");
}

TEST(rows_without_data_sort_last) {
    ASSERT_TEXT(rows("mean", {"--sort", "mean", "--depth", "1", server().save("a")}),
                "request,10000000 compile,");
}

TEST(a_parent_without_data_sorts_by_the_rows_below_it) {
    ASSERT_TEXT(rows("path", {"--sort", "p99", server().save("a")}),
                "compile compile/link compile/file request request/db request/parse");
}

TEST(a_flat_list_keeps_an_untimed_ancestor_only_for_hidden_rows) {
    ASSERT_TEXT(rows("total", {"--flat", "--depth", "1", server().save("a")}),
                "compile,100000000 request,40000000");
}

TEST(a_filter_matches_the_path_or_the_name_and_keeps_percent) {
    const std::string file = server().save("a");
    ASSERT_TEXT(rows("percent", {"--filter", "db", "--filter", "c*/l*", file}),
                "compile/link,40 request/db,75");
    ASSERT_CONTAINS(printed({"report", "--filter", "db", file}), "\nrequest/db ");
    ASSERT_CONTAINS(printed({"report", "--filter", "none", file}), "No row matches.");
}

TEST(details_follow_the_table) {
    KnownRun run = server();
    run.timer("compile/file").slowest = {{"a.js", 40900 * microsecond}};
    run.timer("request").open_count = 3;
    run.snapshot.open = {{"request", "GET /", 815, 12 * second, true}};
    run.snapshot.slow_calls = {{"request/db", "", 816, 2 * second, run.snapshot.time_ms}};
    run.snapshot.health.misuse = 2;
    ASSERT_CONTAINS(printed({"report", "-"}, run.json()),
                    "\nStill open:\n"
                    "    12.0 s  request \"GET /\" on thread 815, stuck\n"
                    "            and 2 more\n"
                    "\nSlowest in compile/file:\n"
                    "   40.9 ms  a.js\n"
                    "\nSlow calls, latest first:\n"
                    "    2.00 s  2027-01-05T10:01:00.000Z  request/db on thread 816\n"
                    "\nCounters:\n"
                    "        30  cache/hit\n"
                    "\nHealth:\n"
                    "         2  misuse\n");
}

TEST(no_control_character_reaches_a_terminal) {
    const std::string file = hostile_snapshot();
    const std::vector<Arguments> uses = {{"report", "--by-source", file},
                                         {"report", "--by-source", "--format=csv", file},
                                         {"report", "--by-source", "--format=json", file},
                                         {"merge", file},
                                         {"diff", file, file},
                                         {"check", "--fail-if", "count", file},
                                         {"export", "--format=prometheus", file},
                                         {"export", "--format=folded", file},
                                         {"list", "."},
                                         {"report", "--sort", "\x1b[31m", file},
                                         {"report", "./\x1b[31m"}};
    for (const Arguments &arguments : uses) {
        const std::string shown = on_terminal(200, without_colour(arguments));
        ASSERT_CONTAINS(shown, "[31m");
        for (const char *control : {"\x1b", "\a", "\xc2\x9b", "\nb"})
            ASSERT_LACKS(shown, control);
    }
}

TEST(no_csv_cell_is_a_formula) {
    KnownRun run("=cmd");
    for (const char *name : {"=1+1", "+1", "-1", "@x", " =1", "\t=1", "a,\"b\"", "a;=1"})
        run.call(name, 1);
    ASSERT_TEXT(
        printed({"report", "--format=csv", "--columns=path", "--by-source", "-"}, run.json()),
        "path,'=cmd\n'=1+1,1\n'+1,1\n'-1,1\n'@x,1\n' =1,1\n\\t=1,1\n\"a,\"\"b\"\"\",1\n"
        "\"a;=1\",1\n");
}

TEST(output_fits_the_terminal) {
    KnownRun run = server();
    run.call("request/" + std::string(200, 'x') + "end", 1)
        .call("日本語の名前がとても長い場合の行", 1);
    run.timer("request").slowest = {{std::string(120, 'y'), 1}};
    const std::string file = run.save("a");
    const std::vector<unsigned short> widths{40, 60, 80, 132};
    for (const unsigned short width : widths) {
        const std::string report = on_terminal(width, without_colour({"report", file}));
        assert_fits(report, width);
        ASSERT_CONTAINS(report, "p99");
        ASSERT_CONTAINS(report, "xend ");
        assert_fits(on_terminal(width, without_colour({"diff", file, file})), width);
    }
    ASSERT_CONTAINS(printed({"report", file}), std::string(200, 'x'));
}

TEST(chosen_columns_continue_below_on_a_narrow_terminal) {
    const Arguments columns{"count", "total", "self", "mean", "min", "max", "stddev", "p999"};
    Arguments arguments{"report", server().save("a")};
    for (const std::string &column : columns)
        arguments.push_back("--columns=" + column);
    const std::string shown = on_terminal(40, without_colour(arguments));
    assert_fits(shown, 40);
    for (const std::string &column : columns)
        ASSERT_CONTAINS(shown, column);
}

TEST(colour_is_for_a_terminal_without_no_color) {
    const Arguments arguments{"report", server().save("a")};
    ASSERT_CONTAINS(on_terminal(80, latmet_command(arguments)), "\x1b[1mpath");
    ASSERT_LACKS(on_terminal(80, without_colour(arguments)), "\x1b");
    ASSERT_LACKS(printed(arguments), "\x1b");
}

TEST(a_long_read_shows_progress_only_on_a_terminal) {
    // This is more than a pipe holds, so the reader must have begun reading before the writer
    // pauses.
    write_file("a", server().json() + std::string(300000, '\n'));
    const Command slow{"sh", "-c", "{ cat a; sleep 0.7; cat a; } | \"$0\" report -",
                       latmet_command({})[0]};
    ASSERT_CONTAINS(on_terminal(80, slow), "Reading standard input: 0 MiB\r ");
    ASSERT_TEXT(run(slow).err, "");
}

TEST(by_name_adds_up_a_name_under_every_parent) {
    KnownRun run;
    run.call("get", 100)
        .call("get/item_lock", 10, 2)
        .call("set", 300)
        .call("set/item_lock", 80)
        .fail("/a/item_lock", 100);
    run.timer("get").totals.self_ns = 80;
    run.timer("set").totals.self_ns = 220;
    ASSERT_TEXT(rows("count,total,max,p50,errors,percent", {"--by-name", run.save("a")}),
                "set,1,300,300,300,0,60 item_lock,4,200,100,10,1,40 get,1,100,100,100,0,20");
    ASSERT_CONTAINS(printed({"check", "--by-name", "--fail-if=count > 4", "a"}), "0 of 3 rows");
    ASSERT_CONTAINS(printed({"diff", "--by-name", "--format=csv", "a", "a"}), "\nitem_lock,4,4,");
    ASSERT_CONTAINS(test::latmet({"report", "--by-name", run.call("get/x/get", 5).save("b")}).err,
                    "\"get\" runs inside itself");
}
