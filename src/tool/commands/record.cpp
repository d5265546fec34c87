// `latmet record`: appends daemons' snapshots to a file as they are published.
#include "os/time.hpp"
#include "tool/base/command.hpp"
#include "tool/base/error.hpp"
#include "tool/base/text.hpp"
#include "tool/input/history.hpp"
#include "tool/input/target_kind.hpp"
#include "tool/input/times.hpp"
#include "tool/live/recording_file.hpp"

#include <csignal>
#include <map>
#include <set>
#include <utility>

namespace latmet::tool {
namespace {

// Blocks the signals that end a recording, and takes them only while asleep, so that none cuts a
// snapshot short.
class Interruptions {
public:
    Interruptions() {
        sigemptyset(&signals_);
        sigaddset(&signals_, SIGINT);
        sigaddset(&signals_, SIGTERM);
        struct sigaction hangup = {};
        // Under nohup, SIGHUP stays ignored.
        if (sigaction(SIGHUP, nullptr, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
            sigaddset(&signals_, SIGHUP);
        sigprocmask(SIG_BLOCK, &signals_, nullptr);
    }

    // Returns false if one of the signals arrives first.
    bool sleep_until(uint64_t monotonic_ns) const {
        do {
            const uint64_t ns =
                lesser(saturating_subtract(monotonic_ns, os::monotonic_ns()), 3600 * second);
            const timespec wait{static_cast<time_t>(ns / second), static_cast<long>(ns % second)};
            if (sigtimedwait(&signals_, nullptr, &wait) > 0)
                return false;
        } while (os::monotonic_ns() < monotonic_ns);
        return true;
    }

private:
    sigset_t signals_{};
};

// Polls the targets, and returns each published snapshot once. That includes the last snapshot of a
// run that crashed, even if a new run has the same name by then.
class Watcher {
public:
    Watcher(const std::vector<std::string> &targets, bool by_source)
        : targets_(targets), by_source_(by_source) {
        for (const std::string &target : targets) {
            if (target.empty())
                throw Error("a target is empty");
            refuse_file_target(target);
        }
    }

    std::vector<Snapshot> poll() {
        fresh_.clear();
        current_.clear();
        for (const std::string &target : targets_) {
            bool is_there = false;
            const auto visit = [&](Service &service) {
                is_there = is_there || service.state != service::Liveness::exited;
                take(service);
            };
            for (const std::string &problem : for_each_service(
                     {target}, visit, by_source_ ? RunSnapshots::read : RunSnapshots::skipped))
                warn(problem);
            if (is_there)
                has_published_.insert(target);
            else if (has_published_.contains(target))
                warn(target + " has stopped publishing; waiting for it");
            else
                warn(target + " is not publishing yet; waiting for it");
        }
        previous_ = std::move(current_);
        is_first_ = false;
        return std::move(fresh_);
    }

private:
    // The uptime, the time and the number of calls. A snapshot is new if any of them has changed.
    using Version = std::tuple<uint64_t, int64_t, uint64_t>;

    void take(Service &service) {
        for (const std::string &caveat : service.caveats)
            warn(fmt::format("{}: {}", service.name, caveat));
        if (by_source_ || !service.keeps_totals) {
            for (Run &run : service.runs) {
                // Runs that crashed before the recording began are left out, except the service's
                // last.
                const bool is_old =
                    is_first_ && !exists(run) && run.snapshot.time_ms < service.last_word_ms;
                offer(std::move(run.snapshot), is_old);
            }
            return;
        }
        uint64_t &epoch = epochs_.try_emplace(service.address.key(), service.epoch).first->second;
        std::vector<Snapshot> totals =
            totals_of_ended_epochs(service, std::exchange(epoch, service.epoch));
        if (!service.is_incomplete)
            totals.push_back(std::move(service.total));
        for (Snapshot &total : totals) {
            // A service's pid changes with its processes, and latmet 0.1.0 would read each pid as
            // another run.
            total.source.pid = 0;
            offer(std::move(total), false);
        }
    }

    void offer(Snapshot snapshot, bool is_old) {
        uint64_t calls = 0;
        for (const Timer &timer : snapshot.timers)
            calls += timer.totals.count;
        const auto [entry, is_first] = current_.emplace(
            snapshot.source.key(), Version(snapshot.uptime_ns, snapshot.time_ms, calls));
        const auto known = previous_.find(entry->first);
        if (is_first && !is_old && (known == previous_.end() || known->second != entry->second))
            fresh_.push_back(std::move(snapshot));
    }

    const std::vector<std::string> &targets_;
    bool by_source_;
    bool is_first_ = true;
    std::set<std::string> has_published_; // the targets that have been seen publishing
    std::map<std::string, Version> previous_;
    std::map<std::string, Version> current_;
    std::map<std::string, uint64_t> epochs_; // each service's epoch at the previous poll
    std::vector<Snapshot> fresh_;
};

struct Record {
    std::vector<std::string> targets;
    std::string output;
    std::string interval = "1s";
    std::string duration;
    bool by_source = false;

    Status run() const {
        const uint64_t interval_ns = parse_duration(interval, "--interval");
        const uint64_t duration_ns =
            duration.empty() ? never : parse_duration(duration, "--duration");
        if (interval_ns < millisecond)
            throw Error("--interval: {} is too short; the least is 1ms", excerpt(interval));
        Watcher watcher(targets, by_source);
        RecordingFile file(output);
        const Interruptions interruptions;
        bool is_empty = true;
        const auto catch_up = [&] {
            for (const Snapshot &snapshot : watcher.poll()) {
                file.append(to_json(snapshot));
                is_empty = false;
            }
        };

        const uint64_t start_ns = os::monotonic_ns();
        const uint64_t end_ns = saturating_add(start_ns, duration_ns);
        catch_up();
        for (bool going = true; going && os::monotonic_ns() < end_ns; catch_up()) {
            // Polls that were missed are skipped, not made up for.
            const uint64_t intervals = (os::monotonic_ns() - start_ns) / interval_ns + 1;
            going = interruptions.sleep_until(
                lesser(saturating_add(start_ns, intervals * interval_ns), end_ns));
        }
        if (is_empty)
            throw Error("nothing was recorded: no daemon published there; see latmet list, or {}",
                        how_to_publish);
        return success;
    }
};

} // namespace

Command record_command() {
    const auto record = std::make_shared<Record>();
    return {
        "record",
        "Append a daemon's snapshots to a file as it publishes them",
        {"latmet record --interval 10s --duration 1h -o hour.jsonl.gz exampled"},
        {{"TARGET", "", "a pid, a daemon's name or a publish directory", &record->targets, true},
         {"-o,--output", "FILE", "append to FILE, compressed if it ends in .gz", &record->output},
         {"--interval", "DURATION", "between snapshots (default: 1s)", &record->interval},
         {"--duration", "DURATION", "stop after this long (default: when interrupted)",
          &record->duration},
         {"--by-source", "", "record each process, in place of the totals of its service",
          &record->by_source}},
        [record] { return record->run(); }};
}

} // namespace latmet::tool
