// Tests the examples in latmet(1). An example that follows the comment "tested: KIND" is run. Its
// lines that begin with $ are commands, and the other lines are their expected output.
#include "tool/publisher.hpp"

#include "tool/commands/commands.hpp"
#include "tool/table/table.hpp"

using namespace test;

namespace {

constexpr const char *page = SOURCE_ROOT "/man/latmet.1";

std::string unescaped_page() {
    std::string text = read_file(page);
    const std::pair<std::string, std::string> escapes[] = {
        {"\\-", "-"}, {"\\(aq", "'"}, {"\\(dq", "\""}, {"\\(mc", "µ"}, {"\\e", "\\"}};
    for (const auto &[escape, meaning] : escapes) {
        for (size_t place = 0; (place = text.find(escape, place)) != std::string::npos; place++)
            text.replace(place, escape.size(), meaning);
    }
    return text;
}

struct Example {
    std::string script;
    std::string output;
};

std::vector<Example> examples(const std::string &kind) {
    std::vector<Example> found;
    const std::vector<std::string> lines = lines_of(unescaped_page());
    for (size_t i = 0; i < lines.size(); i++) {
        if (lines[i] != ".\\\" tested: " + kind)
            continue;
        Example &example = found.emplace_back();
        for (i += 2; lines.at(i) != ".EE"; i++) {
            if (lines[i].starts_with("$ "))
                example.script += lines[i].substr(2) + '\n';
            else
                (lines[i - 1].ends_with('\\') ? example.script : example.output) += lines[i] + '\n';
        }
    }
    ck_assert(!found.empty());
    return found;
}

// A hundred requests of three queries each. In five of the requests, one query is slower.
KnownRun &serve(KnownRun &run, uint64_t slow_query_ms) {
    run.call("request", 10 * millisecond, 95).call("request", (8 + slow_query_ms) * millisecond, 5);
    run.call("request/db", 2 * millisecond, 295).call("request/db", slow_query_ms * millisecond, 5);
    run.call("request/render", 3 * millisecond, 100);
    latmet::stats::Totals &request = run.timer("request").totals;
    request.self_ns = request.count * millisecond;
    return run;
}

void write_example_files() {
    const auto save = [](const char *path, uint64_t pid, uint64_t slow_query_ms) {
        KnownRun run("exampled", pid);
        serve(run, slow_query_ms).at(60).save(path);
    };
    save("old.json", 812, 8);
    save("worker-1.json", 901, 8);
    save("worker-2.json", 902, 9);
    save("worker-3.json", 903, 64);
    KnownRun release("exampled", 850);
    serve(release, 16).call("reload", 40 * millisecond).at(60).save("new.json");
    KnownRun day;
    const std::string first = serve(day, 8).at(60).json();
    write_file("day.jsonl", first + serve(day, 500).at(120).json());
}

} // namespace

TEST(the_manuals_examples_print_what_it_shows) {
    write_example_files();
    for (const Example &example : examples("files")) {
        const Outcome outcome = shell("set +e\n" + example.script);
        ASSERT_TEXT(outcome.err, "");
        ASSERT_TEXT(outcome.out, example.output);
        ck_assert_int_eq(outcome.status, 0);
    }
}

TEST(the_manuals_live_examples_work) {
    for (const Example &example : examples("live")) {
        const Outcome outcome = shell_with_private_shm(
            std::string(await_function) +
            "LATMET='publish=on; period=20ms; name=exampled' subject &\n"
            "await latmet check --filter beat --fail-if 'count < 1' exampled\n" +
            example.script + "kill $!; wait");
        ASSERT_TEXT(outcome.err, "");
        ASSERT_CONTAINS(outcome.out, "db_query");
        ck_assert_int_eq(outcome.status, 0);
    }
}

TEST(the_manuals_recipe_passes_a_healthy_build_and_fails_a_slower_one) {
    const auto gate = [](const std::string &new_ms) {
        return shell("mkdir -p old new; export TMPDIR=$PWD\n"
                     "echo 'exec subject load 10' >old/load-test\n"
                     "echo 'exec subject load " +
                     new_ms +
                     "' >new/load-test\n"
                     "chmod +x */load-test\n" +
                     examples("gate")[0].script);
    };
    const Outcome healthy = gate("10");
    ASSERT_TEXT(healthy.err, "");
    ASSERT_CONTAINS(healthy.out, " same ");
    ck_assert_int_eq(healthy.status, 0);
    const Outcome slower = gate("15");
    ASSERT_CONTAINS(slower.out, "FAILED: slower or");
    ck_assert_int_eq(slower.status, 1);
}

TEST(the_manual_has_every_command_option_and_column) {
    const std::string text = unescaped_page();
    for (const auto &command : latmet::tool::all_commands()) {
        ASSERT_CONTAINS(text, ".SS latmet " + command.name + ' ');
        for (const latmet::tool::Option &option : command.options) {
            if (!option.is_operand())
                ASSERT_CONTAINS(text, option.names.substr(option.names.find("--")));
        }
    }
    const std::string columns = text.substr(text.find(".SH COLUMNS"));
    for (const latmet::tool::Column &column : latmet::tool::build_table({}).columns)
        ASSERT_CONTAINS(columns.substr(0, columns.find(".SH", 1)), ' ' + column.name);
}

TEST(the_manual_is_clean_for_mandoc) {
    require_program("mandoc");
    ASSERT_TEXT(output_of({"mandoc", "-T", "lint", page}), "");
}
