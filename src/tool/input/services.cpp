#include "tool/input/services.hpp"

#include "format/numbers.hpp"
#include "tool/base/error.hpp"
#include "tool/base/text.hpp"
#include "tool/input/first_release.hpp"
#include "tool/input/search.hpp"
#include "tool/input/target_kind.hpp"
#include "tool/input/titles.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

namespace latmet::tool {
namespace {

using service::Liveness;

using Addresses = std::map<std::string, ServiceAddress>;

void note(Addresses &addresses, const ServiceAddress &address) {
    ServiceAddress &known = addresses.try_emplace(address.key(), address).first->second;
    known.stems.insert(known.stems.end(), address.stems.begin(), address.stems.end());
}

void search_directory(const std::string &path, const Search &search, Addresses &addresses,
                      std::vector<std::string> &problems) {
    const os::File directory(open_run_directory(path));
    Arena memory;
    Slice<Text> files;
    const int error = directory.error() != 0
                          ? directory.error()
                          : os::list_directory(directory.descriptor(), memory.allocator(), files);
    if (error != 0 && error != -ENOENT)
        problems.emplace_back(system_failure(path, error).what());
    for (const Text file : files) {
        Text name;
        uint32_t uid = 0;
        if (service::parse_service_name(file, name, uid)) {
            if (search.wants_name(view_of(name)))
                note(addresses, {path, std::string(view_of(name)), uid, false, {}});
            continue;
        }
        const bool is_snapshot = file.ends_with(service::snapshot_ending);
        if (!is_snapshot && !file.ends_with(service::lock_ending))
            continue;
        const std::string stem(view_of(file).substr(0, view_of(file).rfind('.')));
        const std::optional<Stem> parts = Stem::parse(stem);
        const bool is_wanted_alone = parts ? search.wanted == std::to_string(parts->pid)
                                           : is_snapshot && search.wanted.empty();
        if (parts && search.wants_name(parts->name))
            note(addresses, {path, parts->name, parts->uid, false, {stem}});
        else if (is_wanted_alone)
            note(addresses,
                 {path, parts ? parts->name : stem, parts ? parts->uid : 0, true, {stem}});
    }
}

std::string service_files_name(const ServiceAddress &address) {
    return fmt::format("{}.{}{}", address.encoded_name, address.uid,
                       view_of(service::service_ending));
}

bool has_service_files(const ServiceAddress &address) {
    std::error_code ignored;
    return std::filesystem::exists(std::filesystem::symlink_status(
        address.directory + '/' + service_files_name(address), ignored));
}

class ServiceReader {
public:
    ServiceReader(const ServiceAddress &address, std::vector<std::string> &problems)
        : problems_(problems), directory_(open_run_directory(address.directory)),
          files_(directory_.descriptor(), text_of(address.encoded_name), address.uid) {
        service_.address = address;
    }

    std::optional<Service> read(RunSnapshots run_snapshots) {
        const ServiceAddress &address = service_.address;
        if (directory_.error() == -ENOENT)
            return {};
        const int files_error =
            address.is_one_run || files_.error() == -ENOENT ? 0 : files_.error();
        if (const int error = directory_.error() != 0 ? directory_.error() : files_error)
            throw system_failure(service_files_name(address), error);
        std::optional<Totals> totals;
        if (!address.is_one_run && files_.error() == 0)
            totals = read_totals(files_, 0);
        read_runs(!totals || run_snapshots == RunSnapshots::read);
        if (totals)
            take_totals(std::move(*totals));
        else if (!first_release::add_up_runs(service_))
            return {};
        if (!address.is_one_run && files_.error() == -ENOENT)
            note_removed_directory();
        explain_mute_runs();
        return std::move(service_);
    }

private:
    void read_runs(bool with_snapshots) {
        for (const std::string &stem : service_.address.stems) {
            Run run;
            run.directory = service_.address.directory;
            run.stem = stem;
            try {
                if (read_run(directory_.descriptor(), run, with_snapshots))
                    service_.runs.push_back(std::move(run));
            } catch (const Error &error) {
                problems_.emplace_back(error.what());
            }
        }
        std::sort(service_.runs.begin(), service_.runs.end(), [](const Run &a, const Run &b) {
            return std::tie(a.snapshot.source.pid, a.stem) <
                   std::tie(b.snapshot.source.pid, b.stem);
        });
    }

    // Judges the runs again with what their shards tell, and drops those that have exited.
    void judge_runs(const Totals &totals) {
        for (Run &run : service_.runs) {
            if (const auto found = totals.successors.find(run.snapshot.source.run);
                found != totals.successors.end())
                run.facts.successor = found->second;
            if (run.snapshot.period_ns == 0)
                run.facts.period_ns = totals.snapshot.period_ns;
            run.liveness = service::liveness_of(run.facts);
        }
        std::erase_if(service_.runs,
                      [](const Run &run) { return run.liveness == Liveness::exited; });
    }

    void take_totals(Totals totals) {
        first_release::add_runs_to_totals(files_, service_, totals);
        judge_runs(totals);
        const service::Heading &heading = totals.heading;
        const auto is_awaited = [](const auto &run) {
            return run.second == service::Successor::awaited;
        };
        const service::ServiceState state = service::state_of(
            {heading, totals.snapshot.sources, best_liveness(service_.runs),
             std::any_of(totals.successors.begin(), totals.successors.end(), is_awaited),
             os::process_lives(heading.master_pid, heading.master)});
        service_.state = state.liveness;
        service_.has_moved = state.has_moved;
        service_.cause = view_of(state.cause);
        // If every file of the service is damaged, the runs' own files must tell the time.
        for (const Run &run : service_.runs) {
            if (heading.time_ns == 0)
                totals.snapshot.time_ms = std::max(totals.snapshot.time_ms, run.snapshot.time_ms);
        }
        service_.last_word_ms = totals.snapshot.time_ms;
        service_.keeps_totals = true;
        service_.epoch = totals.epoch;
        service_.clock = totals.heading.clock();
        service_.total = std::move(totals.snapshot);
        if (service_.total.source.name.empty())
            service_.total.source.name = decoded_name(service_.address.encoded_name);
        service_.name = service_.total.source.name;
        note_losses(totals);
    }

    void note_losses(const Totals &totals) {
        const service::Heading &heading = totals.heading;
        service_.is_incomplete = !totals.missing_files.empty();
        service_.has_lost_file = totals.has_lost_file;
        std::vector<std::string> &caveats = service_.caveats;
        caveats.insert(caveats.begin(), totals.missing_files.begin(), totals.missing_files.end());
        if (heading.removed_files != 0)
            caveats.emplace_back("some of its files were removed, so its totals began again");
        if (const uint64_t files =
                saturating_subtract(heading.damaged_files, heading.removed_files))
            caveats.push_back(
                fmt::format("the calls in {} are lost", counted(files, "damaged file")));
        if (heading.runs_cut_short != 0)
            caveats.push_back(
                fmt::format("at least {} ended unable to publish, so some calls are missing",
                            counted(heading.runs_cut_short, "run")));
    }

    // A run makes its service's directory before its first snapshot. It may have done both since
    // the directory was looked for, so this looks again.
    void note_removed_directory() {
        const auto has_joined = [](const Run &run) {
            return run.can_join && exists(run) && !run.snapshot.timers.empty();
        };
        const ServiceAddress &address = service_.address;
        const service::ServiceDirectory again(directory_.descriptor(),
                                              text_of(address.encoded_name), address.uid);
        if (again.error() != -ENOENT ||
            std::none_of(service_.runs.begin(), service_.runs.end(), has_joined))
            return;
        service_.is_incomplete = true;
        service_.caveats.emplace_back(
            "its directory has been removed, so the calls of ended runs are missing");
    }

    void explain_mute_runs() {
        const auto is_mute = [](const Run &run) { return run.liveness == Liveness::mute; };
        const auto mute = std::find_if(service_.runs.begin(), service_.runs.end(), is_mute);
        if (mute == service_.runs.end())
            return;
        if (service_.state == Liveness::mute)
            service_.cause = mute->cause;
        service_.caveats.push_back(fmt::format("the latest calls of pid {} are missing, since {}",
                                               mute->snapshot.source.pid, mute->cause));
    }

    std::vector<std::string> &problems_;
    os::File directory_;
    service::ServiceDirectory files_;
    Service service_;
};

} // namespace

std::string ServiceAddress::key() const {
    return fmt::format("{}\n{:010}\n{}\n{}", encoded_name, uid, directory,
                       is_one_run ? stems.front() : "");
}

FoundServices find_services(const std::vector<std::string> &targets) {
    FoundServices found;
    Addresses addresses;
    std::map<std::pair<uint64_t, uint64_t>, std::string> spellings;
    for (const std::string &target : targets.empty() ? std::vector<std::string>(1) : targets) {
        const Search search(target);
        Addresses by_name;
        std::vector<std::string> paths;
        for (const std::string &directory : search.directories) {
            os::FileStatus status;
            const os::File opened(open_run_directory(directory));
            const std::string &path =
                opened.error() == 0 && os::status_of(opened.descriptor(), "", status) == 0
                    ? spellings.try_emplace({status.device, status.inode}, directory).first->second
                    : directory;
            search_directory(path, search, by_name, found.problems);
            paths.push_back(path);
        }
        for (const auto &[key, address] : by_name)
            note(addresses, address);
        if (by_name.empty() && !search.wanted.empty()) {
            for (const ServiceAddress &address : runs_with_title(paths, search.wanted))
                note(addresses, address);
        }
    }
    for (auto &[key, address] : addresses) {
        ServiceAddress whole = {address.directory, address.encoded_name, address.uid, false, {}};
        if (address.is_one_run && addresses.contains(whole.key()))
            continue;
        std::sort(address.stems.begin(), address.stems.end());
        address.stems.erase(std::unique(address.stems.begin(), address.stems.end()),
                            address.stems.end());
        found.addresses.push_back(std::move(address));
    }
    return found;
}

std::optional<Service> read_service(const ServiceAddress &address,
                                    std::vector<std::string> &problems,
                                    RunSnapshots run_snapshots) {
    try {
        return ServiceReader(address, problems).read(run_snapshots);
    } catch (const Error &error) {
        problems.push_back(fmt::format("{}/{}", printable(address.directory), error.what()));
        return {};
    }
}

std::vector<std::string> for_each_service(const std::vector<std::string> &targets,
                                          const std::function<void(Service &)> &visit,
                                          RunSnapshots run_snapshots) {
    FoundServices found = find_services(targets);
    for (const ServiceAddress &address : found.addresses) {
        std::optional<Service> service = read_service(address, found.problems, run_snapshots);
        const bool has_left = service && !service->keeps_totals && !address.is_one_run &&
                              service->state == Liveness::exited;
        if (service && !service->has_moved && !has_left)
            visit(*service);
    }
    return std::move(found.problems);
}

std::vector<Service> require_services(const std::string &target, RunSnapshots run_snapshots) {
    if (target.empty())
        throw Error("a target is empty");
    FoundServices found = find_services({target});
    std::vector<Service> services;
    std::set<std::pair<std::string, uint32_t>> going_on;
    std::error_code ignored;
    // Anyone can put a bad file in a default directory, so that alone must not stop root.
    const bool names_directory =
        std::filesystem::is_directory(target, ignored) || target.find('/') != std::string::npos;
    for (const ServiceAddress &address : found.addresses) {
        const size_t earlier_problems = found.problems.size();
        if (std::optional<Service> service = read_service(address, found.problems, run_snapshots)) {
            if (!service->has_moved)
                going_on.emplace(service->name, address.uid);
            services.push_back(std::move(*service));
        }
        // A bad snapshot is refused, as it would be if it were named. A service only gets a
        // warning.
        if (found.problems.size() > earlier_problems && names_directory &&
            !has_service_files(address))
            throw Error("{}", found.problems[earlier_problems]);
    }
    // A run that moved to another name or directory took its figures along, so they must not count
    // here too. A run that only changed its user left them here.
    std::erase_if(services, [&](const Service &service) {
        return service.has_moved &&
               std::none_of(going_on.begin(), going_on.end(), [&](const auto &other) {
                   return other.first == service.name && other.second != service.address.uid;
               });
    });
    refuse_problems(target, found.problems, services.empty());
    return services;
}

} // namespace latmet::tool
