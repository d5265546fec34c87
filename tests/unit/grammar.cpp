#include "settings/glob.hpp"
#include "settings/parser.hpp"
#include "support/runner.hpp"
#include "unit/written.hpp"

using namespace latmet;
using namespace latmet::settings;

namespace {

// Returns each rule as "<PATTERN|key|meaning>", and each error as "<message>".
std::string parsed(const std::string &text, Keys keys = Keys::all) {
    Parser parser({text.data(), text.size()}, keys);
    std::string result;
    for (;;) {
        Rule rule;
        Problem problem;
        const Parsed outcome = parser.next(rule, problem);
        if (outcome == Parsed::end)
            return result;
        std::string meaning = rule.number == never ? "never" : std::to_string(rule.number);
        if (!rule.text.empty() || rule.removes)
            meaning = test::written(rule.value);
        result += "<" +
                  (outcome == Parsed::rule ? test::written(rule.pattern) + "|" +
                                                 test::written(name_of(rule.key)) + "|" + meaning
                                           : problem.terminated()) +
                  ">";
    }
}

} // namespace

TEST(rules_are_separated_by_semicolons_and_line_ends) {
    ASSERT_TEXT(parsed("publish=on; limit=250ms\ndb_*:interval=1m;;main_loop:stuck=off;"),
                "<|publish|1><|limit|250000000><db_*|interval|60000000000><main_loop|stuck|never>");
    ASSERT_TEXT(parsed(" ; \n"), "");
}

TEST(spaces_case_crlf_and_a_bom_make_no_difference) {
    ASSERT_TEXT(
        parsed("\xef\xbb\xbf Db* : LIMIT = 20 MS \r\n\r\n\tLog\xc2\xa0= StdErr\r\nCause=Default"),
        "<Db*|limit|20000000><|log|1><|cause|Default>");
}

TEST(a_comment_runs_to_the_end_of_its_line) {
    ASSERT_TEXT(parsed("# limit=1s; burst=1\nburst=2 # a; b\nburst=3#c; d"),
                "<|burst|2><|burst|3>");
    ASSERT_TEXT(parsed("report=/tmp/run#1.txt # kept\nitem#2:burst=1"),
                "<|report|/tmp/run#1.txt><item#2|burst|1>");
}

TEST(a_pattern_runs_to_the_last_colon_before_the_equals_sign) {
    ASSERT_TEXT(parsed("Db::query:limit=1s; report=a:b=c"),
                "<Db::query|limit|1000000000><|report|a:b=c>");
}

TEST(durations_take_every_unit_and_exact_fractions) {
    const std::pair<const char *, const char *> cases[] = {{"7ns", "7"},
                                                           {"7us", "7000"},
                                                           {"7µs", "7000"},
                                                           {"7\xce\xbcs", "7000"},
                                                           {"0.3ms", "300000"},
                                                           {"1.5s", "1500000000"},
                                                           {".5m", "30000000000"},
                                                           {"2min", "120000000000"},
                                                           {"1.1h", "3960000000000"},
                                                           {"0s", "0"},
                                                           {"OFF", "never"}};
    for (const auto &[text, ns] : cases)
        ASSERT_TEXT(parsed(std::string("limit=") + text), std::string("<|limit|") + ns + ">");
}

TEST(switches_and_sizes_take_their_usual_spellings) {
    for (const std::string word : {"on", "TRUE", "yes", "1"})
        ASSERT_TEXT(parsed("enabled=" + word), "<|enabled|1>");
    for (const std::string word : {"off", "false", "No", "0"})
        ASSERT_TEXT(parsed("enabled=" + word), "<|enabled|0>");
    ASSERT_TEXT(parsed("memory=64MiB;memory=1.5k;memory=2MB"),
                "<|memory|67108864><|memory|1536><|memory|2000000>");
}

TEST(a_bad_value_is_refused_with_the_spelling_to_use) {
    ASSERT_TEXT(parsed("limit=250"),
                "<line 1, column 7: limit: \"250\" has no unit; write 250ms or 250s>");
    ASSERT_TEXT(parsed("limit=1,5s"),
                "<line 1, column 7: limit: \"1,5s\" has a comma; write 1.5s for a fraction>");
    ASSERT_CONTAINS(parsed("limit=-1s"), "is not a duration");
    ASSERT_CONTAINS(parsed("limit=99999999999999999999999h"), "is too large");
    ASSERT_CONTAINS(parsed("period=0s"), "the least is 1ms");
    ASSERT_CONTAINS(parsed("slowest=1001"), "is not a whole number from 0 to 1000");
    ASSERT_CONTAINS(parsed("enabled=maybe"), "is not on or off");
    ASSERT_CONTAINS(parsed("log=file"), "is not syslog, stderr or none");
    ASSERT_CONTAINS(parsed("report=on"), "names no file");
    ASSERT_CONTAINS(parsed("name=\"x\""), "is in quotes");
    ASSERT_CONTAINS(parsed("limit="), "the value is missing");
}

TEST(stack_is_off_on_or_all) {
    ASSERT_TEXT(parsed("stack=off; stack=0; db:stack=on; stack=yes; stack=ALL", Keys::per_site),
                "<|stack|0><|stack|0><db|stack|1><|stack|1><|stack|2>");
    ASSERT_CONTAINS(parsed("stack=2"), "stack: \"2\" is not off, on or all");
}

TEST(a_rule_is_never_taken_as_part_of_a_path) {
    for (const char *text :
         {"publish=on, db:limit=20ms", "report=run.json limit = 1s", "name=a,log=none"})
        ASSERT_CONTAINS(parsed(text), "holds another rule; separate rules with ;");
    ASSERT_TEXT(parsed("report=/my runs/name=a/day=1"), "<|report|/my runs/name=a/day=1>");
}

TEST(a_bad_rule_has_its_position_and_the_next_is_still_read) {
    ASSERT_TEXT(
        parsed("burst=1\r\né:limit\nburst=2"),
        "<|burst|1><line 2, column 1: \"é:limit\" has no =; write [PATTERN:]key=value><|burst|2>");
    ASSERT_CONTAINS(parsed("x\né: limt=1s"),
                    "<line 2, column 4: \"limt\" is not a key; the keys are enabled, ");
    ASSERT_CONTAINS(parsed("db:log=none"), "log is for the whole process, and takes no pattern");
    ASSERT_CONTAINS(parsed(":limit=1s"), "the pattern before the : is missing");
    ASSERT_CONTAINS(parsed("log=none", Keys::per_site),
                    "log cannot be set from outside the process");
    ASSERT_CONTAINS(parsed(std::string("l\0i\0=1", 6)), "UTF-16");
    ASSERT_LACKS(parsed("\x1b[2J=1"), "\x1b");
}

TEST(globs_match_as_in_a_shell_but_across_slashes) {
    const std::pair<const char *, const char *> matching[] = {
        {"*", ""},     {"db_*", "db_a/b"}, {"*/db", "a/b/db"}, {"?", "é"},   {"[a-c]x", "bx"},
        {"[!a]", "b"}, {"[]]", "]"},       {"a\\*", "a*"},     {"a[", "a["}, {"*a*b", "aabab"}};
    for (const auto &[pattern, text] : matching)
        ck_assert_msg(glob_matches(pattern, text), "%s", pattern);
    const std::pair<const char *, const char *> different[] = {
        {"db", "db_a"}, {"?", ""}, {"[!a]", "a"}, {"a\\*", "ab"}, {"A", "a"}};
    for (const auto &[pattern, text] : different)
        ck_assert_msg(!glob_matches(pattern, text), "%s", pattern);
    ck_assert(!glob_matches("*a*a*a*a*a*a*a*a*a*a*a*a*b", std::string(255, 'a').c_str()));
}

TEST(a_word_for_a_switch_or_a_stream_is_never_taken_as_a_path) {
    ASSERT_TEXT(
        parsed("publish=disabled;publish=None;publish=enabled;report=none;limit=none;log=off"),
        "<|publish|0><|publish|0><|publish|1><|report|0><|limit|never><|log|2>");
    Parser parser("report=stderr", Keys::all);
    Rule rule;
    Problem problem;
    ck_assert(parser.next(rule, problem) == Parsed::rule && rule.text == "-");
    for (const char *text :
         {"publish=auto", "publish=y", "publish=on,", "publish=10s", "publish=9100",
          "publish=:9100", "publish=localhost:9100", "publish=http://host/x", "publish=-",
          "report=stdout", "report=JSON", "report=1m"})
        ASSERT_CONTAINS(parsed(text), "does not look like a path");
    ASSERT_CONTAINS(parsed("report=~/run.json"), "is not expanded");
    ASSERT_CONTAINS(parsed("publish=“/run/x”"), "is in quotes");
    ASSERT_TEXT(
        parsed("publish=./none;report=./stderr;publish=pub;report=no.json;report=20270105"),
        "<|publish|./none><|report|./stderr><|publish|pub><|report|no.json><|report|20270105>");
}

TEST(a_comma_that_may_separate_thousands_is_not_taken_for_a_point) {
    ASSERT_CONTAINS(parsed("limit=1,000us"), "\"1,000us\" is ambiguous; write 1000us or 1.000us>");
    ASSERT_CONTAINS(parsed("limit=0,250s"), "write 0.250s for a fraction");
    for (const char *text : {"limit=1,000,000ns", "limit=1.000.000ns", "memory=1,024.5KiB"})
        ASSERT_CONTAINS(parsed(text), "has separators between its digits");
}

TEST(a_pattern_that_is_probably_a_slip_is_doubted) {
    for (const char *pattern : {"\"db\"", "'db*'", "db,cache", "db, cache", "{db,cache}",
                                "(db|cache)", "^db", ".*", "request/"})
        ck_assert_msg(!doubt_about(pattern).empty(), "%s", pattern);
    for (const char *pattern : {"", "db_*", "pair<a,b>::f(int, int)", "[a,b]", "db\\,cache",
                                "GET /", "/", "it's", "db.*"})
        ck_assert_msg(doubt_about(pattern).empty(), "%s", pattern);
}
