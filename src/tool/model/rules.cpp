#include "tool/model/rules.hpp"

#include "settings/glob.hpp"
#include "settings/parser.hpp"
#include "tool/base/text.hpp"

namespace latmet::tool {

std::optional<uint64_t> value_in(const std::vector<Rule> &rules, settings::Key key,
                                 std::string_view path) {
    std::optional<uint64_t> value;
    for (const Rule &written : rules) {
        settings::Parser parser(text_of(written.text), settings::Keys::all);
        settings::Rule rule;
        settings::Problem problem;
        if (parser.next(rule, problem) == settings::Parsed::rule && rule.key == key &&
            (rule.is_for_every_row() || matches_row(view_of(rule.pattern), path)))
            value = rule.number;
    }
    return value;
}

bool matches_row(std::string_view glob, std::string_view path) {
    return settings::glob_matches(text_of(glob), text_of(path)) ||
           settings::glob_matches(text_of(glob), text_of(path.substr(path.rfind('/') + 1)));
}

} // namespace latmet::tool
