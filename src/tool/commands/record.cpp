#include "os/time.hpp"
#include "tool/base/command.hpp"
#include "tool/base/error.hpp"
#include "tool/base/text.hpp"
#include "tool/input/runs.hpp"
#include "tool/input/times.hpp"
#include "tool/live/recording_file.hpp"

#include <csignal>
#include <map>
#include <set>

namespace latmet::tool {
namespace {

// Holds back the signals that end a recording, so that none cuts a snapshot short.
class Interruptions {
public:
    Interruptions() {
        sigemptyset(&signals_);
        sigaddset(&signals_, SIGINT);
        sigaddset(&signals_, SIGTERM);
        struct sigaction hangup = {};
        // Under nohup it stays ignored.
        if (sigaction(SIGHUP, nullptr, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
            sigaddset(&signals_, SIGHUP);
        sigprocmask(SIG_BLOCK, &signals_, nullptr);
    }

    // Gives false if one came first.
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

// Gives each snapshot once. A run that crashes gives its last state, also if another has taken its
// name by then.
class Watcher {
public:
    explicit Watcher(const std::vector<std::string> &targets) : targets_(targets) {
        std::set<std::string> meant;
        for (const std::string &target : targets) {
            refuse_file_target(target);
            for (const Run &run : require_runs(target))
                meant.insert(run.snapshot.source.key());
        }
        // Earlier crashes are no part of this recording.
        for (const Run &run : runs()) {
            if (run.liveness == publish::Liveness::dead &&
                !meant.contains(run.snapshot.source.key()))
                seen_.emplace(run.snapshot.source.key(), stamp_of(run.snapshot));
        }
    }

    std::vector<Snapshot> news() {
        std::vector<Snapshot> snapshots;
        std::map<std::string, Stamp> present;
        for (Run &run : runs()) {
            const auto [entry, is_first] =
                present.emplace(run.snapshot.source.key(), stamp_of(run.snapshot));
            const auto known = seen_.find(entry->first);
            if (is_first && (known == seen_.end() || known->second != entry->second))
                snapshots.push_back(std::move(run.snapshot));
        }
        seen_ = std::move(present);
        return snapshots;
    }

private:
    using Stamp = std::pair<uint64_t, int64_t>;

    static Stamp stamp_of(const Snapshot &snapshot) {
        return {snapshot.uptime_ns, snapshot.time_ms};
    }

    std::vector<Run> runs() const {
        std::vector<Run> all;
        for (const std::string &target : targets_) {
            FoundRuns found = find_all_runs(target);
            for (const std::string &problem : found.problems)
                warn(problem);
            if (found.runs.empty())
                warn(target + " has stopped publishing; waiting for it");
            std::move(found.runs.begin(), found.runs.end(), std::back_inserter(all));
        }
        return all;
    }

    const std::vector<std::string> &targets_;
    std::map<std::string, Stamp> seen_;
};

struct Record {
    std::vector<std::string> targets;
    std::string output;
    std::string interval = "1s";
    std::string duration;

    Status run() const {
        const uint64_t interval_ns = parse_duration(interval, "--interval");
        const uint64_t duration_ns =
            duration.empty() ? never : parse_duration(duration, "--duration");
        if (interval_ns < millisecond)
            throw Error("--interval: {} is too short; the least is 1ms", excerpt(interval));
        Watcher watcher(targets);
        RecordingFile file(output);
        const Interruptions interruptions;
        const auto catch_up = [&] {
            for (const Snapshot &snapshot : watcher.news())
                file.append(to_json(snapshot));
        };

        const uint64_t start_ns = os::monotonic_ns();
        const uint64_t end_ns = saturating_add(start_ns, duration_ns);
        catch_up();
        for (bool going = true; going && os::monotonic_ns() < end_ns; catch_up()) {
            // Turns that were missed are skipped, not made up for.
            const uint64_t turns = (os::monotonic_ns() - start_ns) / interval_ns + 1;
            going = interruptions.sleep_until(
                lesser(saturating_add(start_ns, turns * interval_ns), end_ns));
        }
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
          &record->duration}},
        [record] { return record->run(); }};
}

} // namespace latmet::tool
