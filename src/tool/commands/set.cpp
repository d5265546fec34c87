// `latmet set`: changes or lists the per-site rules of a running daemon.
#include "os/time.hpp"
#include "settings/glob.hpp"
#include "settings/rule.hpp"
#include "tool/base/command.hpp"
#include "tool/base/error.hpp"
#include "tool/base/output.hpp"
#include "tool/base/text.hpp"
#include "tool/input/target_kind.hpp"
#include "tool/live/live_rules.hpp"

#include <algorithm>
#include <unistd.h>

namespace latmet::tool {
namespace {

// Rules match a site's name, not its path. A name may contain slashes, so try every tail of the
// path.
bool may_match(const std::string &pattern, std::string_view path) {
    while (!settings::glob_matches(text_of(pattern), text_of(path))) {
        const size_t slash = path.find('/');
        if (slash == std::string_view::npos)
            return false;
        path.remove_prefix(slash + 1);
    }
    return true;
}

void warn_of_unmatched_patterns(const std::vector<LiveRule> &rules,
                                const std::vector<Service> &services) {
    std::vector<std::string> paths;
    for (const Service &service : services) {
        for (const Timer &timer : service.total.timers)
            paths.push_back(timer.path);
        for (const Counter &counter : service.total.counters)
            paths.push_back(counter.path);
    }
    std::vector<std::string> names = paths;
    for (const std::string &path : paths)
        names.push_back(path.substr(path.rfind('/') + 1));
    for (const LiveRule &rule : rules) {
        const auto matches = [&](const std::string &path) { return may_match(rule.pattern, path); };
        if (rule.pattern.empty() || rule.removes || std::ranges::any_of(paths, matches))
            continue;
        std::string advice(view_of(settings::doubt_about(text_of(rule.pattern))));
        if (advice.empty() && !paths.empty())
            advice = "the nearest is " + excerpt(nearest(rule.pattern, names));
        warn(fmt::format("the pattern {} matches no row yet{}{}", excerpt(rule.pattern),
                         advice.empty() ? "" : "; ", advice));
    }
}

void list_rules(const std::string &who, const Snapshot &snapshot) {
    std::string out = who + (snapshot.settings.empty() ? ": no rules\n" : ":\n");
    for (const Rule &rule : snapshot.settings)
        out += fmt::format("  {:<11}  {}\n", printable(rule.layer), printable(rule.text));
    print(out);
}

void list_rules(const Service &service) {
    bool has_run = false;
    for (const Run &run : service.runs) {
        if (exists(run)) {
            list_rules(describe(run), run.snapshot);
            has_run = true;
        }
    }
    if (!has_run)
        list_rules(printable(service.name) + " (as it last ran)", service.total);
}

// Returns false if the run ends first. Throws an Error if it takes too long.
bool wait_until_in_force(Receipt &receipt, uint64_t start_ns) {
    const uint64_t period_ns = receipt.run().snapshot.period_ns;
    const uint64_t patience_ns =
        saturating_add(stats::multiply(period_ns, 3).saturated(), 5 * second);
    for (;; usleep(20000)) {
        if (const Receipt::State state = receipt.state(); state != Receipt::State::awaited)
            return state == Receipt::State::in_force;
        if (os::monotonic_ns() - start_ns > patience_ns)
            throw Error("{} is {}, and has not taken the rules; they wait for its next tick",
                        describe(receipt.run()), name_of(receipt.run().liveness));
    }
}

// Waits for each run to take the rules. Returns "; MESSAGE" for each run that has not.
std::string await(const Service &service, std::vector<Receipt> &receipts, uint64_t start_ns) {
    std::string failures;
    bool is_taken = false;
    for (Receipt &receipt : receipts) {
        try {
            if (wait_until_in_force(receipt, start_ns)) {
                print(describe(receipt.run()) + ": in force\n");
                is_taken = true;
            } else if (!service.keeps_totals) {
                throw Error("{} ended before it took the rules", describe(receipt.run()));
            }
        } catch (const Error &error) {
            failures.append("; ").append(error.what());
        }
    }
    if (!is_taken && failures.empty())
        print(printable(service.name) +
              ": no process runs now; the rules are for its next workers, and not for a restart\n");
    return failures;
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
        std::vector<Service> services = require_services(target, RunSnapshots::read);
        std::erase_if(services, [](const Service &service) { return service.has_moved; });
        // Services that have ended are set aside, so that they do not stop the others from being
        // changed.
        const auto has_ended = [](const Service &service) {
            return service.state >= service::Liveness::dead;
        };
        std::vector<Service> ended;
        if (!std::ranges::all_of(services, has_ended)) {
            std::ranges::copy_if(services, std::back_inserter(ended), has_ended);
            std::erase_if(services, has_ended);
        }
        if (texts.empty() && !change.clear_first) {
            for (const Service &service : services)
                list_rules(service);
            return success;
        }
        warn_of_unmatched_patterns(change.rules, services);
        return change_rules(services, ended);
    }

    Status change_rules(const std::vector<Service> &services,
                        const std::vector<Service> &ended) const {
        for (const Service &service : services)
            check_handover(service);
        // A master that runs as root may fork new workers, which change user and join that user's
        // service. So such a service gets the rules even if it has no process now.
        for (const Service &service : ended) {
            const auto is_its_master = [&](const Service &other) {
                return other.name == service.name && other.address.uid == 0;
            };
            if (service.keeps_totals && std::ranges::any_of(services, is_its_master))
                hand_over(service, change);
        }
        std::vector<std::vector<Receipt>> receipts;
        receipts.reserve(services.size());
        for (const Service &service : services)
            receipts.push_back(hand_over(service, change));
        const uint64_t start_ns = os::monotonic_ns();
        std::string failures;
        for (size_t i = 0; i < services.size(); i++)
            failures += await(services[i], receipts[i], start_ns);
        if (!failures.empty())
            throw Error("{}", failures.substr(2));
        return success;
    }
};

} // namespace

Command set_command() {
    const auto set = std::make_shared<Set>();
    std::vector<std::string> keys;
    for (const settings::Key key : settings::site_keys)
        keys.emplace_back(view_of(settings::name_of(key)));
    return {
        "set",
        "Change a running daemon's per-site settings, or list them",
        {"latmet set exampled 'db_*:limit=20ms; db_*:cause=on'",
         "latmet set exampled 'db_*:cause=default'", "latmet set --clear exampled"},
        {{"TARGET", "", "a pid, a daemon's name or a publish directory", &set->target, true},
         {"RULES", "",
          fmt::format("[PATTERN:]key=value, with ; between rules. The keys are {}. The value "
                      "default removes a rule. With no rules, those in force are listed",
                      joined(keys, ", ")),
          &set->texts},
         {"--clear", "", "first remove every rule that latmet set gave", &set->change.clear_first}},
        [set] { return set->run(); }};
}

} // namespace latmet::tool
