// `latmet set`, on running daemons.
#include "tool/publisher.hpp"

#include <csignal>
#include <filesystem>
#include <unistd.h>

using namespace test;
namespace fs = std::filesystem;

namespace {

// The rules from `latmet set` that are in force, with spaces between them.
std::string live_rules(const std::string &target = "pub") {
    std::string rules;
    for (const std::string &line : lines_of(printed({"set", target}))) {
        if (line.starts_with("  live "))
            rules.append(rules.empty() ? "" : " ").append(line.substr(line.rfind(' ') + 1));
    }
    return rules;
}

} // namespace

TEST(set_returns_once_the_rules_are_in_force) {
    const Publisher daemon;
    ASSERT_NEAR(cell("beat", "slow_count", {"pub"}), 0);
    ASSERT_TEXT(printed({"set", daemon.target(), " beat : LIMIT = 1ms # a comment"}),
                "exampled (pid " + std::to_string(daemon.pid()) + "): in force\n");
    ASSERT_CONTAINS(read_file(daemon.file(".json")), R"({"rule":"beat:limit=1ms","layer":"live"})");
    ck_assert(eventually([] { return cell("beat", "slow_count", {"pub"}) > 0; }));
}

TEST(rules_add_up_replace_each_other_and_are_removed) {
    const Publisher daemon;
    ASSERT_CONTAINS(printed({"set", "pub"}), "\n  environment  period=20ms\n");
    printed({"set", "pub", "beat:limit=1ms; burst=2", "db_*:cause=on"});
    printed({"set", "pub", "beat:limit=2ms"});
    ASSERT_TEXT(live_rules(), "burst=2 db_*:cause=on beat:limit=2ms");
    printed({"set", "pub", "db_*:cause=default"});
    ASSERT_TEXT(live_rules(), "burst=2 beat:limit=2ms");
    ASSERT_CONTAINS(test::latmet({"set", "pub", "stuck=default"}).err, "removes nothing");
    printed({"set", "--clear", "pub", "stuck=off"});
    ASSERT_TEXT(live_rules(), "stuck=off");
    printed({"set", "--clear", "pub"});
    ASSERT_TEXT(live_rules(), "");
}

TEST(set_reaches_every_worker_of_a_name) {
    const Publisher parent("exampled", 2);
    const Publisher other("other");
    ck_assert_uint_eq(lines_of(printed({"set", "pub/exampled", "burst=1"})).size(), 3);
    ASSERT_TEXT(live_rules("pub/exampled"), "burst=1 burst=1 burst=1");
    ASSERT_TEXT(live_rules("pub/other"), "");
}

TEST(commands_at_the_same_time_lose_no_rule) {
    const Publisher daemon;
    const Outcome outcome = shell("for n in 1 2 3 4 5 6; do latmet set pub \"[b$n]eat:burst=1\" & "
                                  "done; wait");
    ASSERT_TEXT(outcome.err, "");
    ck_assert_uint_eq(
        lines_of(read_file("pub/exampled." + std::to_string(geteuid()) + ".service/rules")).size(),
        1 + 6);
}

TEST(a_bad_rule_changes_nothing) {
    const Publisher daemon;
    ASSERT_CONTAINS(refusal({"set", "pub", "burst=1; limit=5"}), "line 1, column 16: limit: ");
    ASSERT_CONTAINS(refusal({"set", "pub", "burst=1", "report=x"}), "cannot be set from outside");
    ASSERT_CONTAINS(refusal({"set", "pub", "# nothing"}), "there is no rule");
    std::string many;
    for (int i = 0; i < 70; i++)
        many += std::string(1000, '*').insert(static_cast<size_t>(i), 1, '?') + ":burst=1;";
    ASSERT_CONTAINS(refusal({"set", "pub", many}), "would pass 64 KiB");
    ASSERT_TEXT(live_rules(), "");
}

TEST(a_pattern_that_matches_no_row_gets_a_warning_and_applies) {
    const Publisher daemon;
    const Outcome outcome = test::latmet({"set", "pub", "baet:limit=1ms"});
    ck_assert_int_eq(outcome.status, 0);
    ASSERT_TEXT(outcome.err, "latmet: warning: the pattern \"baet\" matches no row yet; the "
                             "nearest is \"beat\"\n");
    ASSERT_TEXT(live_rules(), "baet:limit=1ms");
}

TEST(set_gives_up_on_a_stopped_daemon_which_takes_the_rules_later) {
    const Publisher daemon;
    kill(daemon.pid(), SIGSTOP);
    ck_assert(eventually([] { return printed({"list", "pub"}).ends_with("stopped\n"); }));
    ASSERT_CONTAINS(refusal({"set", "pub", "burst=1"}), "is stopped, and has not taken the rules");
    kill(daemon.pid(), SIGCONT);
    ck_assert(eventually([] { return live_rules() == "burst=1"; }));
}

TEST(set_refuses_a_dead_daemon_and_a_file) {
    Publisher daemon;
    daemon.stop(SIGKILL);
    ASSERT_CONTAINS(refusal({"set", "pub", "burst=1"}), "is dead");
    ASSERT_CONTAINS(refusal({"set", daemon.file(".json"), "burst=1"}), "this is a file");
    const Publisher other("other");
    ASSERT_CONTAINS(printed({"set", "pub", "burst=1"}), "other (pid");
}

TEST(set_neither_reads_nor_writes_through_a_planted_link) {
    const Publisher daemon;
    write_file("victim", "stuck=off\n");
    fs::permissions("victim", fs::perms(0644));
    fs::create_symlink("../victim", daemon.file(".settings"));
    printed({"set", "pub", "burst=1"});
    ASSERT_TEXT(read_file("victim"), "stuck=off\n");
    ASSERT_TEXT(live_rules(), "burst=1");
}

TEST(set_does_not_adopt_rules_that_others_could_have_written) {
    const Publisher daemon;
    write_file("planted", "stuck=off\n");
    fs::permissions("planted", fs::perms(0666));
    fs::rename("planted", daemon.file(".settings"));
    printed({"set", "pub", "burst=1"});
    ASSERT_TEXT(live_rules(), "burst=1");
}

TEST(set_follows_no_link_in_a_directory_that_others_can_write) {
    const Publisher daemon;
    fs::create_directory("shared");
    fs::create_directory_symlink("..", "shared/up");
    fs::permissions("shared", fs::perms(01777));
    ASSERT_CONTAINS(refusal({"set", "shared/up/pub/exampled", "burst=1"}),
                    "up is a link in a directory that another user can write");
    ASSERT_TEXT(live_rules(), "");
    fs::permissions("shared", fs::perms(0755));
    printed({"set", "shared/up/pub/exampled", "burst=1"});
    ASSERT_TEXT(live_rules(), "burst=1");
}
