#include "tool/live/live_rules.hpp"

#include "os/time.hpp"
#include "settings/parser.hpp"
#include "tool/base/error.hpp"
#include "tool/base/text.hpp"
#include "tool/input/totals.hpp"
#include "tool/live/trusted_path.hpp"

#include <algorithm>
#include <cerrno>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace latmet::tool {
namespace {

constexpr uint64_t lock_patience_ns = 5 * second;

// Gives the good rules, and in `problem` the first fault.
std::vector<LiveRule> good_rules(std::string_view text, std::string &problem) {
    std::vector<LiveRule> rules;
    settings::Parser parser(text_of(text), settings::Keys::per_site);
    for (;;) {
        settings::Rule rule;
        settings::Problem fault;
        const settings::Parsed parsed = parser.next(rule, fault);
        if (parsed == settings::Parsed::end)
            return rules;
        const std::string pattern(view_of(rule.pattern));
        if (parsed == settings::Parsed::rule)
            rules.push_back({written(rule), pattern,
                             fmt::format("{}:{}", pattern, view_of(settings::name_of(rule.key))),
                             rule.removes});
        else if (problem.empty())
            problem = view_of(fault.text());
    }
}

std::vector<std::string> live_rules_of(const Snapshot &snapshot) {
    std::vector<std::string> texts;
    for (const Rule &rule : snapshot.settings) {
        if (rule.layer == "live")
            texts.push_back(rule.text);
    }
    return texts;
}

// Two commands at once would each drop the other's rules. Closing the directory unlocks it.
void lock(int directory, const std::string &path) {
    const uint64_t deadline_ns = os::monotonic_ns() + lock_patience_ns;
    while (os::lock_file(directory, LOCK_EX | LOCK_NB) == -EWOULDBLOCK) {
        if (os::monotonic_ns() > deadline_ns)
            throw Error("{}: another process keeps this directory locked", path);
        usleep(5000);
    }
}

using Rules = std::vector<LiveRule>;

size_t drop_subject(Rules &rules, const LiveRule &rule) {
    return std::erase_if(rules, [&](const LiveRule &old) { return old.subject == rule.subject; });
}

// Combines the two files as a run does for its live layer.
Rules in_force(Rules shared, const Rules &own) {
    for (const LiveRule &rule : own) {
        drop_subject(shared, rule);
        if (!rule.removes)
            shared.push_back(rule);
    }
    return shared;
}

// `beneath` are the service's rules, which a run's own file can only cancel.
Rules changed(Rules rules, const RuleChange &change, const Rules &beneath) {
    if (change.clear_first) {
        rules.clear();
        for (const LiveRule &rule : beneath)
            rules.push_back({rule.text.substr(0, rule.text.rfind('=')) + "=default", rule.pattern,
                             rule.subject, true});
    }
    for (const LiveRule &rule : change.rules) {
        drop_subject(rules, rule);
        Rules rest = beneath;
        if (!rule.removes || drop_subject(rest, rule) != 0)
            rules.push_back(rule);
    }
    return rules;
}

struct RulesFile {
    int directory;
    std::string name;
    uint32_t owner;
    std::string heading; // with its line end, if it has one
    std::string whose;

    // A file that the daemon would refuse is read as empty. Otherwise `write` would copy its rules
    // into a file that the daemon trusts.
    Rules read() const {
        const os::File file(
            os::open_file(directory, name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK));
        os::FileStatus status;
        if (file.error() != 0 || os::status_of(file.descriptor(), "", status) != 0 ||
            !service::why_settings_are_refused(status, owner).empty())
            return {};
        std::string text(static_cast<size_t>(status.size), '\0');
        const long size = os::read_file(file.descriptor(), {text.data(), text.size()});
        if (size < 0)
            throw system_failure("cannot read the rules of " + whose, static_cast<int>(size));
        std::string ignored;
        return text.starts_with(heading) ? good_rules(text, ignored) : Rules();
    }

    void write(const Rules &rules) const {
        struct Job {
            std::string text;
            uint32_t owner;
        } job{heading, owner};
        for (const LiveRule &rule : rules)
            job.text += rule.text + '\n';
        if (job.text.size() > service::max_live_settings_size)
            throw Error("the rules of {} would pass {} KiB; remove some, or use --clear", whose,
                        service::max_live_settings_size / 1024);
        // The file is given to the daemon's user, and is readable whatever the umask, so that the
        // daemon can read and remove it.
        const auto fill = [](int descriptor, void *arg) {
            const Job &given = *static_cast<const Job *>(arg);
            if (fchmod(descriptor, os::lasting_file_mode) != 0)
                return -errno;
            const int result = os::write_all(given.text.data(), given.text.size(), &descriptor);
            return result == 0 && fchown(descriptor, given.owner, static_cast<gid_t>(-1)) != 0
                       ? -errno
                       : result;
        };
        const std::string temporary = fmt::format(".latmet-{}.tmp", getpid());
        if (const int error =
                os::replace_file(directory, name.c_str(), temporary.c_str(), fill, &job))
            throw system_failure("cannot write the rules of " + whose, error);
    }
};

std::optional<RulesFile> shared_file(const service::ServiceDirectory &files,
                                     const Service &service) {
    Arena memory;
    service::Listing listing;
    os::FileStatus status;
    if (files.error() != 0 || files.list(listing, memory.allocator()) != 0 || listing.epoch == 0 ||
        os::status_of(files.descriptor(), "", status) != 0)
        return {};
    const service::RulesHeading heading(files.identity_of(listing.epoch));
    return RulesFile{files.descriptor(), service::rules_file, status.owner,
                     std::string(view_of(heading.text())), printable(service.name)};
}

} // namespace

std::vector<LiveRule> parse_live_rules(std::string_view text) {
    std::string problem;
    std::vector<LiveRule> rules = good_rules(text, problem);
    if (!problem.empty())
        throw Error("bad rule in {}: {}", excerpt(text), problem);
    if (rules.empty())
        throw Error("there is no rule in {}; write [PATTERN:]key=value", excerpt(text));
    return rules;
}

Receipt::Receipt(const Run &run, const Rules &before, const Rules &after)
    : run_(run), unwanted_(live_rules_of(run.snapshot)) {
    for (const LiveRule &rule : before)
        unwanted_.push_back(rule.text);
    for (const LiveRule &rule : after) {
        wanted_.push_back(rule.text);
        std::erase(unwanted_, rule.text);
    }
}

Receipt::State Receipt::state() {
    const os::File directory(open_trusted_directory(run_.directory));
    if (!read_run(directory.descriptor(), run_) || !exists(run_))
        return State::ended;
    // Another command may have added rules of its own since.
    auto next = wanted_.begin();
    for (const std::string &rule : live_rules_of(run_.snapshot)) {
        if (std::count(unwanted_.begin(), unwanted_.end(), rule) != 0)
            return State::awaited;
        if (next != wanted_.end() && *next == rule)
            ++next;
    }
    return next == wanted_.end() ? State::in_force : State::awaited;
}

void check_handover(const Service &service) {
    const os::File directory(open_trusted_directory(service.address.directory));
    const std::string who =
        service.runs.size() == 1 ? describe(service.runs.front()) : printable(service.name);
    if (service.state == service::Liveness::dead ||
        (service.state == service::Liveness::exited && !service.keeps_totals))
        throw Error("{} is dead", who);
    if (service.state == service::Liveness::mute)
        throw Error("{} is mute, since {}", who, service.cause);
    for (const Run &run : service.runs) {
        if (exists(run) && geteuid() != 0 && geteuid() != run.owner)
            throw Error("{} takes rules only from root and from user {}", describe(run), run.owner);
    }
}

// `known` are the rules from `latmet set` that were in force before the change.
static void warn_of_idle_removals(Rules &known, const RuleChange &change) {
    for (const LiveRule &rule : change.rules) {
        if (drop_subject(known, rule) == 0 && rule.removes)
            warn(fmt::format("{} removes nothing: only rules from latmet set can be removed",
                             rule.text));
        known.push_back(rule);
    }
}

std::vector<Receipt> hand_over(const Service &service, const RuleChange &change) {
    const ServiceAddress &address = service.address;
    const os::File directory(open_trusted_directory(address.directory));
    lock(directory.descriptor(), address.directory);
    const service::ServiceDirectory files(directory.descriptor(), text_of(address.encoded_name),
                                          address.uid);
    const std::optional<RulesFile> shared = shared_file(files, service);
    const bool is_for_all = shared && service.keeps_totals;
    const Rules shared_before = shared ? shared->read() : Rules();
    const Rules shared_after = is_for_all ? changed(shared_before, change, {}) : shared_before;
    if (is_for_all)
        shared->write(shared_after);

    Rules known = shared_before;
    std::vector<Receipt> receipts;
    for (const Run &run : service.runs) {
        if (!exists(run) || run.liveness == service::Liveness::mute)
            continue;
        const RulesFile file{directory.descriptor(),
                             run.stem + std::string(view_of(service::settings_ending)), run.owner,
                             "", describe(run)};
        const Rules before = file.read();
        known.insert(known.end(), before.begin(), before.end());
        const Rules beneath = run.can_join ? shared_after : Rules();
        Rules after = changed(before, change, beneath);
        const bool follows_service = is_for_all && run.can_join;
        // A run's own rules give way to later ones for the whole service.
        if (follows_service) {
            after = change.clear_first ? Rules() : before;
            for (const LiveRule &rule : change.rules)
                drop_subject(after, rule);
        }
        os::FileStatus status;
        if (!follows_service || os::status_of(file.directory, file.name.c_str(), status) == 0)
            file.write(after);
        receipts.emplace_back(run, in_force(shared_before, before), in_force(beneath, after));
    }
    warn_of_idle_removals(known, change);
    return receipts;
}

} // namespace latmet::tool
