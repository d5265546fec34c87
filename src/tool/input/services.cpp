#include "tool/input/services.hpp"

#include "format/numbers.hpp"
#include "service/family.hpp"
#include "tool/base/error.hpp"
#include "tool/base/text.hpp"
#include "tool/input/search.hpp"
#include "tool/input/target_kind.hpp"
#include "tool/input/totals.hpp"
#include "tool/model/arithmetic.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace latmet::tool {
namespace {

using service::Liveness;

template <class Items, class Item>
bool has(const Items &items, const Item &item) {
    return std::find(items.begin(), items.end(), item) != items.end();
}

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
        if (parts && search.wants_name(parts->name))
            note(addresses, {path, parts->name, parts->uid, false, {stem}});
        else if (parts ? search.wanted == std::to_string(parts->pid)
                       : is_snapshot && search.wanted.empty())
            note(addresses,
                 {path, parts ? parts->name : stem, parts ? parts->uid : 0, true, {stem}});
    }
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
        if (directory_.error() != 0)
            return {};
        if (!address.is_one_run && files_.error() != 0 && files_.error() != -ENOENT)
            throw system_failure(fmt::format("{}.{}{}", address.encoded_name, address.uid,
                                             view_of(service::service_ending)),
                                 files_.error());
        std::optional<Totals> totals;
        if (!address.is_one_run && files_.error() == 0)
            totals = read_totals(files_, 0);
        read_runs(!totals || run_snapshots == RunSnapshots::read);
        if (totals)
            take_totals(std::move(*totals));
        else if (!add_up_runs())
            return {};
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

    // As the first release did.
    bool add_up_runs() {
        std::vector<Snapshot> parts;
        const Run *last = nullptr;
        for (const Run &run : service_.runs) {
            if (exists(run))
                parts.push_back(run.snapshot);
            if (last == nullptr || run.snapshot.time_ms > last->snapshot.time_ms)
                last = &run;
        }
        if (last == nullptr)
            return false;
        service_.total = parts.empty() ? last->snapshot : add(parts);
        service_.name = last->snapshot.source.name;
        service_.last_word_ms = last->snapshot.time_ms;
        service_.state = best_state(last->liveness);
        return true;
    }

    void take_totals(Totals totals) {
        std::vector<Snapshot> old_runs;
        for (Run &run : service_.runs) {
            if (run.is_of_first_release && exists(run) &&
                !has(totals.runs_with_shards, run.snapshot.source.run) &&
                read_run(directory_.descriptor(), run))
                old_runs.push_back(run.snapshot);
            if (has(totals.runs_handing_over, run.snapshot.source.run))
                run.liveness = Liveness::live;
            else if (run.liveness == Liveness::live && run.snapshot.period_ns == 0)
                run.liveness =
                    service::liveness_of(directory_.descriptor(), text_of(run.stem),
                                         totals.snapshot.period_ns, {true, true, true, {}});
        }
        if (!old_runs.empty()) {
            totals = read_totals(files_, 0, old_runs).value_or(totals);
            service_.caveats.emplace_back(
                "it has runs of latmet 0.1.0, whose calls leave its totals when they end");
        }
        const service::Heading &heading = totals.heading;
        std::erase_if(service_.runs, [&](const Run &run) {
            return run.liveness == Liveness::exited ||
                   (run.liveness == Liveness::dead &&
                    has(totals.runs_replaced, run.snapshot.source.run));
        });
        bool has_crashed = service::has_crashed(heading);
        // With every file of the service damaged, those of its runs must tell.
        for (const Run &run : service_.runs) {
            if (heading.time_ns != 0)
                break;
            has_crashed = true;
            totals.snapshot.time_ms = std::max(totals.snapshot.time_ms, run.snapshot.time_ms);
        }
        service_.state = best_state(has_crashed ? Liveness::dead : Liveness::exited);
        // A run may have come since the directory was listed.
        if (service_.state >= Liveness::dead &&
            (heading.live_runs != 0 || !totals.runs_handing_over.empty()))
            service_.state = Liveness::live;
        if (heading.live_runs == 0 && !totals.runs_handing_over.empty())
            service_.cause = "its successor has yet to publish";
        service_.has_moved = service_.state == Liveness::exited && heading.moved_ns != 0 &&
                             heading.moved_ns >= heading.time_ns;
        // Workers that live less than a period are never seen running.
        if (service_.state == Liveness::exited && !service_.has_moved &&
            totals.snapshot.sources > 1 && service::lives(heading.master_pid, heading.master)) {
            service_.state = Liveness::live;
            service_.cause = "its master lives, and no worker is publishing just now";
        }
        service_.last_word_ms = totals.snapshot.time_ms;
        service_.keeps_totals = true;
        service_.epoch = totals.epoch;
        service_.total = std::move(totals.snapshot);
        if (service_.total.source.name.empty())
            service_.total.source.name = decoded_name(service_.address.encoded_name);
        service_.name = service_.total.source.name;
        note_losses(heading, totals.damaged);
    }

    void note_losses(const service::Heading &heading, const std::vector<std::string> &damaged) {
        service_.is_incomplete = !damaged.empty();
        for (const std::string &file : damaged)
            service_.caveats.push_back(
                fmt::format("{} is damaged, and its calls are left out", file));
        if (heading.damaged_files != 0)
            service_.caveats.push_back(fmt::format("the calls in {} are lost",
                                                   counted(heading.damaged_files, "damaged file")));
        if (heading.runs_cut_short != 0)
            service_.caveats.push_back(
                fmt::format("{} ended unable to publish, so some calls are missing",
                            counted(heading.runs_cut_short, "run")));
    }

    Liveness best_state(Liveness with_no_run) const {
        Liveness best = with_no_run;
        for (const Run &run : service_.runs)
            best = exists(run) ? std::min(best, run.liveness) : best;
        return best;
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
        for (const std::string &directory : search.directories) {
            os::FileStatus status;
            const os::File opened(open_run_directory(directory));
            const std::string &path =
                opened.error() == 0 && os::status_of(opened.descriptor(), "", status) == 0
                    ? spellings.try_emplace({status.device, status.inode}, directory).first->second
                    : directory;
            search_directory(path, search, addresses, found.problems);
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
    for (const ServiceAddress &address : found.addresses) {
        if (std::optional<Service> service = read_service(address, found.problems, run_snapshots)) {
            if (!service->has_moved)
                going_on.emplace(service->name, address.uid);
            services.push_back(std::move(*service));
        }
    }
    // Under another name or directory, a run has taken its figures along.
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
