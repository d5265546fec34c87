// The parser of settings reaches the end of any text. Each error is one printable line. A rule that
// is written out, as live settings are, reads back the same.
#include "fuzz/target.hpp"
#include "fuzz/text.hpp"
#include "settings/glob.hpp"
#include "settings/parser.hpp"

using namespace fuzz;
using namespace latmet::settings;

static void check_reads_back(const Rule &rule) {
    const std::string text = written(rule);
    // The rule follows a newline, since the parser drops a byte order mark at the very start.
    const std::string file = "\n" + text;
    Parser parser(text_of(file), Keys::all);
    Rule again;
    Problem problem;
    REQUIRE(parser.next(again, problem) == Parsed::rule);
    REQUIRE(again.pattern == rule.pattern && again.key == rule.key);
    REQUIRE(again.removes == rule.removes && again.number == rule.number);
    REQUIRE(again.text == rule.text);
    REQUIRE(parser.next(again, problem) == Parsed::end);
}

FUZZ_TARGET(input) {
    Parser parser(text_of(input), Keys::all);
    for (size_t rules = 0;; rules++) {
        REQUIRE(rules <= input.size());
        Rule rule;
        Problem problem;
        const Parsed parsed = parser.next(rule, problem);
        if (parsed == Parsed::end)
            return;
        if (parsed == Parsed::bad_rule) {
            REQUIRE(problem.text().starts_with("line "));
            REQUIRE(is_one_printable_line(view_of(problem.text())));
            REQUIRE(problem.finish() == 0);
            continue;
        }
        check_reads_back(rule);
        const latmet::Text path = text_of(input).last(64);
        const std::string wider = "*" + std::string(view_of(rule.pattern));
        REQUIRE(!glob_matches(rule.pattern, path) || glob_matches(text_of(wider), path));
    }
}
