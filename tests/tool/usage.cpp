// --help, the command line, and its completion.
#include "tool/fixture.hpp"

#include "tool/commands/commands.hpp"
#include "tool/table/compare.hpp"

#include <filesystem>
#include <set>

using namespace test;
using latmet::tool::all_commands;

namespace {

using Words = std::set<std::string>;

std::string joined(const Words &words) {
    std::string text;
    for (const std::string &word : words)
        text.append(text.empty() ? "" : " ").append(word);
    return text;
}

// What the shell completion offers for the last word. The `latmet list` that it runs is pointed at
// the test's own directory.
std::string offered(const Arguments &words) {
    require_program("bash");
    Command command{"bash", "-c",
                    ". '" SOURCE_ROOT "/contrib/completion/latmet'\n"
                    "latmet() { if [[ $* == 'list --format csv' ]]; then \"$0\" \"$@\" .; "
                    "else \"$0\" \"$@\"; fi; }\n"
                    "COMP_WORDS=(latmet \"$@\") COMP_CWORD=$#\n"
                    "$(complete -p latmet | cut -d' ' -f3) latmet\n"
                    "for word in \"${COMPREPLY[@]}\"; do echo \"$word\"; done"};
    const Command program = latmet_command(words);
    command.insert(command.end(), program.begin(), program.end());
    const std::vector<std::string> lines = lines_of(output_of(command));
    return joined({lines.begin(), lines.end()});
}

Words flags_of(const latmet::tool::Command &command) {
    Words flags{"-h", "--help"};
    for (const latmet::tool::Option &option : command.options) {
        if (!option.is_operand())
            flags.insert({option.names.substr(0, option.names.find(',')),
                          option.names.substr(option.names.find("--"))});
    }
    return flags;
}

Words columns_of(const latmet::tool::Table &table) {
    Words names;
    for (const latmet::tool::Column &column : table.columns)
        names.insert(column.name);
    return names;
}

} // namespace

TEST(every_command_has_help_with_an_example_within_80_columns) {
    std::string all = printed({"--help"});
    for (const auto &command : all_commands()) {
        const std::string help = printed({command.name, "--help"});
        ASSERT_CONTAINS(printed({"--help"}), "\n  " + command.name + ' ');
        ASSERT_CONTAINS(help, ":\n  latmet " + command.name);
        for (const std::string &flag : flags_of(command))
            ASSERT_CONTAINS(help, flag);
        all += help;
    }
    for (const std::string &line : lines_of(all))
        ck_assert_msg(line.size() <= 80, "too wide: %s", line.c_str());
    ASSERT_TEXT(printed({"help", "diff"}), printed({"diff", "-h"}));
    ASSERT_CONTAINS(printed({"--version"}), "latmet 0.");
}

TEST(bad_usage_gives_status_2_and_says_what_to_type) {
    const std::string file = KnownRun().save("a");
    ck_assert_int_eq(test::latmet({}).status, 2);
    ASSERT_CONTAINS(refusal({"reprot"}), "the nearest is report");
    ASSERT_CONTAINS(refusal({"report", "--colums=count", file}), "the nearest is --columns");
    ASSERT_CONTAINS(refusal({"report"}), "TARGET is required");
    ASSERT_CONTAINS(refusal({"report", file, "--sort"}), "--sort");
    ASSERT_CONTAINS(refusal({"report", "--format=xml", file}), "xml not in {text,csv,json}");
    ASSERT_CONTAINS(refusal({"report", "--depth=0", file}), "1 or more");
    ASSERT_CONTAINS(refusal({"report", "--since", "", file}), "--since: the value is empty");
    ASSERT_CONTAINS(refusal({"diff", file, file, "third"}), "not expected: third");
}

TEST(a_target_may_have_a_commands_name_and_a_glob_may_have_brackets) {
    KnownRun().call("a", 1).call("c", 1).save("list");
    ASSERT_TEXT(rows("count", {"--filter", "[a,b]", "list"}), "a,1");
    ASSERT_TEXT(rows("count", {"--filter", "c", "--", "list"}), "c,1");
}

TEST(completion_offers_the_commands_and_flags_of_help) {
    Words names;
    for (const auto &command : all_commands()) {
        names.insert(command.name);
        ASSERT_TEXT(offered({command.name, "-"}), joined(flags_of(command)));
        for (const latmet::tool::Option &option : command.options) {
            if (!option.choices.empty())
                ASSERT_TEXT(offered({command.name, option.names, ""}),
                            joined({option.choices.begin(), option.choices.end()}));
        }
    }
    ASSERT_TEXT(offered({""}), joined(names));
    ASSERT_TEXT(offered({"--"}), "--help --version");
    ASSERT_TEXT(offered({"report", "--format", "=", "j"}), "json");
}

TEST(completion_offers_the_columns) {
    ASSERT_TEXT(offered({"report", "--across", ""}),
                joined(columns_of(latmet::tool::build_table({}))));
    ASSERT_TEXT(offered({"diff", "--columns", ""}),
                joined(columns_of(latmet::tool::compare({}, {}))));
    ASSERT_TEXT(offered({"report", "--columns", "count,p9"}), "count,p90 count,p99 count,p999");
    ASSERT_TEXT(offered({"report", "--sort", "f"}), "first-seen");
}

TEST(completion_offers_the_keys_of_set_after_its_target) {
    ASSERT_TEXT(
        offered({"set", "d", ""}),
        "burst= cause= enabled= idle= interval= labels= limit= loop= slowest= stack= stuck=");
    ASSERT_TEXT(offered({"set", "--clear", "d", "db", ":", "st"}), "stack= stuck=");
    ASSERT_TEXT(offered({"set", "d", "stack", "="}), "all default off on");
    ASSERT_TEXT(offered({"set", "d", "stack", "=", "a"}), "all");
    ASSERT_TEXT(offered({"set", "--clear", "st"}), "");
}

TEST(completion_offers_files_and_daemons_and_runs_nothing_in_a_name) {
    KnownRun("exampled", 812).save("example.json");
    KnownRun("$(touch ran),", 813).save("hostile.json");
    ASSERT_TEXT(offered({"report", "--flat", "ex"}), "example.json exampled");
    ASSERT_TEXT(offered({"set", ""}), "812 813 exampled");
    ASSERT_TEXT(offered({"merge", "-o", "ex"}), "example.json");
    ck_assert(!std::filesystem::exists("ran"));
}
