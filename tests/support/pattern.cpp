#include "support/pattern.hpp"

#include "support/process.hpp"
#include "support/runner.hpp"

#include <regex.h>

namespace test {

std::vector<std::string> matches_in(const std::string &text, const std::string &pattern) {
    regex_t expression;
    ck_assert_int_eq(regcomp(&expression, pattern.c_str(), REG_EXTENDED), 0);
    std::vector<std::string> found;
    regmatch_t groups[2];
    const char *rest = text.c_str();
    while (regexec(&expression, rest, 2, groups, found.empty() ? 0 : REG_NOTBOL) == 0) {
        std::string &group = found.emplace_back();
        if (groups[1].rm_so >= 0)
            group.assign(rest + groups[1].rm_so, rest + groups[1].rm_eo);
        if (groups[0].rm_eo == 0)
            break;
        rest += groups[0].rm_eo;
    }
    regfree(&expression);
    return found;
}

std::string await_match(const std::function<std::string()> &text, const std::string &pattern) {
    std::string seen;
    std::vector<std::string> found;
    eventually([&] {
        seen = text();
        found = matches_in(seen, pattern);
        return !found.empty();
    });
    ck_assert_msg(!found.empty(), "no %s in\n%.3000s", pattern.c_str(), seen.c_str());
    return found[0];
}

} // namespace test
