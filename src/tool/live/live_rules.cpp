#include "tool/live/live_rules.hpp"

#include "os/time.hpp"
#include "settings/parser.hpp"
#include "tool/base/error.hpp"
#include "tool/base/text.hpp"
#include "tool/live/trusted_path.hpp"

#include <algorithm>
#include <cerrno>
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

Handover::Handover(const Run &run) : run_(run) {
    const os::File directory(open_trusted_directory(run.directory));
    if (!publish::is_lock_held(directory.descriptor(), text_of(run.stem)))
        throw Error("{} is dead", describe(run_));
    if (geteuid() != 0 && geteuid() != run.owner)
        throw Error("{} takes rules only from root and from user {}", describe(run_), run.owner);
}

void Handover::make(const RuleChange &change) {
    const os::File directory(open_trusted_directory(run_.directory));
    lock(directory.descriptor(), run_.directory);
    std::vector<LiveRule> rules = read_rules(directory.descriptor());
    unwanted_ = live_rules_of(run_.snapshot);
    for (const LiveRule &rule : rules)
        unwanted_.push_back(rule.text);
    if (change.clear_first)
        rules.clear();
    for (const LiveRule &rule : change.rules) {
        const size_t replaced =
            std::erase_if(rules, [&](const LiveRule &old) { return old.subject == rule.subject; });
        if (!rule.removes)
            rules.push_back(rule);
        else if (replaced == 0)
            warn(fmt::format("{} removes nothing: only rules from latmet set can be removed",
                             rule.text));
    }
    for (const LiveRule &rule : rules) {
        wanted_.push_back(rule.text);
        std::erase(unwanted_, rule.text);
    }
    write_rules(directory.descriptor());
}

bool Handover::is_in_force() {
    const os::File directory(open_trusted_directory(run_.directory));
    if (!read_run(directory.descriptor(), run_) || run_.liveness == publish::Liveness::dead)
        throw Error("{} ended before it took the rules", describe(run_));
    // Another command may have added rules of its own since.
    auto next = wanted_.begin();
    for (const std::string &rule : live_rules_of(run_.snapshot)) {
        if (std::count(unwanted_.begin(), unwanted_.end(), rule) != 0)
            return false;
        if (next != wanted_.end() && *next == rule)
            ++next;
    }
    return next == wanted_.end();
}

// A file that the daemon would not trust is not passed on under a better name.
std::vector<LiveRule> Handover::read_rules(int directory) const {
    const os::File file(
        publish::open_run_file(directory, text_of(run_.stem), publish::settings_ending));
    os::FileStatus status;
    if (file.error() != 0 || os::status_of(file.descriptor(), "", status) != 0 ||
        !publish::why_settings_are_refused(status, run_.owner).empty())
        return {};
    std::string text(static_cast<size_t>(status.size), '\0');
    const long size = os::read_file(file.descriptor(), {text.data(), text.size()});
    if (size < 0)
        throw system_failure("cannot read the rules of " + describe(run_), static_cast<int>(size));
    std::string ignored;
    return good_rules(text, ignored);
}

void Handover::write_rules(int directory) const {
    struct Job {
        std::string text;
        uint32_t owner;
    } job{{}, run_.owner};
    for (const std::string &rule : wanted_)
        job.text += rule + '\n';
    if (job.text.size() > publish::max_live_settings_size)
        throw Error("the rules of {} would pass {} KiB; remove some, or use --clear",
                    describe(run_), publish::max_live_settings_size / 1024);
    // It is the daemon's, whatever the umask, so that the daemon can read it and later remove it.
    const auto fill = [](int descriptor, void *arg) {
        const Job &given = *static_cast<const Job *>(arg);
        if (fchmod(descriptor, 0644) != 0)
            return -errno;
        const int result = os::write_all(given.text.data(), given.text.size(), &descriptor);
        return result == 0 && fchown(descriptor, given.owner, static_cast<gid_t>(-1)) != 0 ? -errno
                                                                                           : result;
    };
    const std::string name = run_.stem + std::string(view_of(publish::settings_ending));
    const std::string temporary = fmt::format(".latmet-{}.tmp", getpid());
    if (const int error = os::replace_file(directory, name.c_str(), temporary.c_str(), fill, &job))
        throw system_failure(run_.directory + '/' + name, error);
}

} // namespace latmet::tool
