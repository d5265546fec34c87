#include "os/time.hpp"
#include "settings/glob.hpp"
#include "tool/base/command.hpp"
#include "tool/base/error.hpp"
#include "tool/base/output.hpp"
#include "tool/base/text.hpp"
#include "tool/live/live_rules.hpp"

#include <algorithm>
#include <unistd.h>

namespace latmet::tool {
namespace {

// A site's own name may be any tail of the path, since a name may hold slashes.
bool may_match(const std::string &pattern, std::string_view path) {
    while (!settings::glob_matches(text_of(pattern), text_of(path))) {
        const size_t slash = path.find('/');
        if (slash == std::string_view::npos)
            return false;
        path.remove_prefix(slash + 1);
    }
    return true;
}

void warn_of_idle_patterns(const std::vector<LiveRule> &rules, const std::vector<Run> &runs) {
    std::vector<std::string> paths;
    for (const Run &run : runs) {
        for (const Timer &timer : run.snapshot.timers)
            paths.push_back(timer.path);
        for (const Counter &counter : run.snapshot.counters)
            paths.push_back(counter.path);
    }
    std::vector<std::string> names = paths;
    for (const std::string &path : paths)
        names.push_back(path.substr(path.rfind('/') + 1));
    for (const LiveRule &rule : rules) {
        const auto matches = [&](const std::string &path) { return may_match(rule.pattern, path); };
        if (rule.pattern.empty() || rule.removes ||
            std::any_of(paths.begin(), paths.end(), matches))
            continue;
        std::string advice(view_of(settings::doubt_about(text_of(rule.pattern))));
        if (advice.empty() && !paths.empty())
            advice = "the nearest is " + excerpt(nearest(rule.pattern, names));
        warn(fmt::format("the pattern {} matches no row yet{}{}", excerpt(rule.pattern),
                         advice.empty() ? "" : "; ", advice));
    }
}

void list_rules(const std::vector<Run> &runs) {
    for (const Run &run : runs) {
        std::string out = describe(run) + (run.snapshot.settings.empty() ? ": no rules\n" : ":\n");
        for (const Rule &rule : run.snapshot.settings)
            out += fmt::format("  {:<11}  {}\n", printable(rule.layer), printable(rule.text));
        print(out);
    }
}

void wait_until_in_force(Handover &handover, uint64_t start_ns) {
    const uint64_t period_ns = handover.run().snapshot.period_ns;
    const uint64_t patience_ns =
        saturating_add(stats::multiply(period_ns, 3).saturated(), 5 * second);
    while (!handover.is_in_force()) {
        if (os::monotonic_ns() - start_ns > patience_ns)
            throw Error("{} is {}, and has not taken the rules; they wait for its next tick",
                        describe(handover.run()), name_of(handover.run().liveness));
        usleep(20000);
    }
    print(describe(handover.run()) + ": in force\n");
}

struct Set {
    std::string target;
    std::vector<std::string> texts;
    RuleChange change;

    Status run() {
        for (const std::string &text : texts) {
            for (const LiveRule &rule : parse_live_rules(text))
                change.rules.push_back(rule);
        }
        refuse_file_target(target);
        const std::vector<Run> runs = require_runs(target);
        if (texts.empty() && !change.clear_first) {
            list_rules(runs);
            return success;
        }
        warn_of_idle_patterns(change.rules, runs);
        return hand_over(runs);
    }

    Status hand_over(const std::vector<Run> &runs) const {
        // One daemon's crash does not keep the others of a directory from being tuned.
        const auto is_dead = [](const Run &run) { return run.liveness == publish::Liveness::dead; };
        const bool all_dead = std::all_of(runs.begin(), runs.end(), is_dead);
        std::vector<Handover> handovers;
        for (const Run &run : runs) {
            if (all_dead || !is_dead(run))
                handovers.emplace_back(run);
        }
        for (Handover &handover : handovers)
            handover.make(change);
        const uint64_t start_ns = os::monotonic_ns();
        std::string failures;
        for (Handover &handover : handovers) {
            try {
                wait_until_in_force(handover, start_ns);
            } catch (const Error &error) {
                failures.append(failures.empty() ? "" : "; ").append(error.what());
            }
        }
        if (!failures.empty())
            throw Error("{}", failures);
        return success;
    }
};

} // namespace

Command set_command() {
    const auto set = std::make_shared<Set>();
    return {
        "set",
        "Change a running daemon's per-site settings, or list them",
        {"latmet set exampled 'db_*:limit=20ms; db_*:cause=on'",
         "latmet set exampled 'db_*:cause=default'", "latmet set --clear exampled"},
        {{"TARGET", "", "a pid, a daemon's name or a publish directory", &set->target, true},
         {"RULES", "",
          "[PATTERN:]key=value, with ; between rules. The keys are enabled, limit, interval, "
          "stuck, burst, cause and slowest, and the value default removes a rule. With no "
          "rules, those in force are listed",
          &set->texts},
         {"--clear", "", "first remove every rule that latmet set gave", &set->change.clear_first}},
        [set] { return set->run(); }};
}

} // namespace latmet::tool
