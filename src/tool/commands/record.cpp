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
#include <utility>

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
    Watcher(const std::vector<std::string> &targets, bool by_source)
        : targets_(targets), by_source_(by_source) {
        for (const std::string &target : targets) {
            if (target.empty())
                throw Error("a target is empty");
            refuse_file_target(target);
        }
    }

    std::vector<Snapshot> news() {
        news_.clear();
        present_.clear();
        for (const std::string &target : targets_) {
            bool is_there = false;
            const auto visit = [&](Service &service) {
                is_there = is_there || service.state != service::Liveness::exited;
                take(service);
            };
            for (const std::string &problem : for_each_service(
                     {target}, visit, by_source_ ? RunSnapshots::read : RunSnapshots::skipped))
                warn(problem);
            if (!is_there)
                warn(target + (is_first_ ? " is not publishing yet; waiting for it"
                                         : " has stopped publishing; waiting for it"));
        }
        seen_ = std::move(present_);
        is_first_ = false;
        return std::move(news_);
    }

private:
    using Stamp = std::tuple<uint64_t, int64_t, uint64_t>;

    void take(Service &service) {
        for (const std::string &caveat : service.caveats)
            warn(fmt::format("{}: {}", service.name, caveat));
        if (by_source_ || !service.keeps_totals) {
            for (Run &run : service.runs) {
                // Earlier crashes are no part of this recording.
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
            // To latmet 0.1.0, a change of pid would make it another run.
            total.source.pid = 0;
            offer(std::move(total), false);
        }
    }

    void offer(Snapshot snapshot, bool is_old) {
        uint64_t calls = 0;
        for (const Timer &timer : snapshot.timers)
            calls += timer.totals.count;
        const auto [entry, is_first] = present_.emplace(
            snapshot.source.key(), Stamp(snapshot.uptime_ns, snapshot.time_ms, calls));
        const auto known = seen_.find(entry->first);
        if (is_first && !is_old && (known == seen_.end() || known->second != entry->second))
            news_.push_back(std::move(snapshot));
    }

    const std::vector<std::string> &targets_;
    bool by_source_;
    bool is_first_ = true;
    std::map<std::string, Stamp> seen_;
    std::map<std::string, Stamp> present_;
    std::map<std::string, uint64_t> epochs_;
    std::vector<Snapshot> news_;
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
            for (const Snapshot &snapshot : watcher.news()) {
                file.append(to_json(snapshot));
                is_empty = false;
            }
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
