#include "tool/top/feed.hpp"

#include "tool/base/error.hpp"
#include "tool/input/reader.hpp"
#include "tool/model/arithmetic.hpp"
#include "tool/table/query.hpp"
#include "tool/watch/watch.hpp"

#include <algorithm>
#include <cerrno>
#include <deque>
#include <fcntl.h>
#include <set>
#include <unistd.h>

namespace latmet::tool::top {
namespace {

using publish::Liveness;

// Each run publishes at its own pace, so its rate and busy are taken over its own window.
Table table_of(const Snapshot &sum, const std::vector<Snapshot> &windows) {
    Query query;
    query.across = {"rate", "busy"};
    if (windows.size() < 2)
        return build_table(sum);
    Table table = answer(query, sum, windows).table;
    for (const std::string &name : query.across) {
        const size_t column = table.column(name, {});
        const size_t added_up = table.column(name + "_sum", {});
        for (Row &row : table.rows)
            row.cells[column] = row.cells[added_up];
    }
    return table;
}

void put_under_its_name(Snapshot &snapshot) {
    const std::string prefix = snapshot.source.title() + '/';
    for (Timer &timer : snapshot.timers)
        timer.path.insert(0, prefix);
    for (OpenCall &call : snapshot.open)
        call.path.insert(0, prefix);
}

class FrameBuilder {
public:
    void take(const Windows::Latest &latest, bool is_silent = false) {
        snapshots_.push_back(latest.snapshot);
        windows_.push_back(is_silent ? subtract(latest.snapshot, latest.snapshot) : latest.window);
        frame_.is_new = frame_.is_new || latest.is_new;
        frame_.is_window = frame_.is_window || latest.window.window_start_ns != 0;
    }

    void keep_daemons_apart() {
        const auto differ = [](const Snapshot &a, const Snapshot &b) {
            return a.source.name != b.source.name;
        };
        if (std::adjacent_find(windows_.begin(), windows_.end(), differ) == windows_.end())
            return;
        std::for_each(windows_.begin(), windows_.end(), put_under_its_name);
        std::for_each(snapshots_.begin(), snapshots_.end(), put_under_its_name);
    }

    Frame finish(std::vector<std::string> notices) {
        frame_.window = add(windows_);
        frame_.lifetime = add(snapshots_);
        frame_.table = table_of(frame_.window, windows_);
        frame_.notices = std::move(notices);
        return std::move(frame_);
    }

private:
    Frame frame_;
    std::vector<Snapshot> snapshots_;
    std::vector<Snapshot> windows_;
};

class LiveFeed : public Feed {
public:
    explicit LiveFeed(std::vector<std::string> targets) : targets_(std::move(targets)) {
        for (const std::string &target : targets_) {
            // It says what is wrong. Once there is a run, a bad file beside it is only a notice.
            if (find_runs(target).runs.empty())
                require_runs(target);
        }
    }

    std::optional<Frame> next() override {
        const FoundRuns found = current_runs(targets_);
        windows_.forget_all_but(found.runs);
        const bool any_live = std::any_of(found.runs.begin(), found.runs.end(), [](const Run &run) {
            return run.liveness == Liveness::live;
        });
        FrameBuilder builder;
        std::vector<std::string> notices;
        for (const Run &run : found.runs) {
            if (run.liveness != Liveness::live)
                notices.push_back(describe_silence(run));
            // Beside live runs, an old window would pass for work that is going on.
            if (!any_live || run.liveness != Liveness::dead)
                builder.take(windows_.update(run.snapshot),
                             any_live && run.liveness != Liveness::live);
        }
        if (targets_.empty())
            builder.keep_daemons_apart();
        if (found.runs.empty() && targets_.empty())
            notices.push_back(fmt::format("Nothing is publishing; {}", how_to_publish));
        else if (found.runs.empty())
            notices.emplace_back("It has exited. Waiting for it to publish again.");
        notices.insert(notices.end(), found.problems.begin(), found.problems.end());
        return builder.finish(std::move(notices));
    }

    bool is_replay() const override { return false; }

private:
    std::vector<std::string> targets_;
    Windows windows_;
};

class Recording {
public:
    explicit Recording(const std::string &path)
        : name_(path == "-" ? "standard input" : path), file_(open_recording(path)),
          reader_(name_, file_.descriptor()) {
        advance();
    }

    // Null at the end.
    const Snapshot *upcoming() const { return has_upcoming_ ? &upcoming_ : nullptr; }
    void advance() { has_upcoming_ = reader_.next(upcoming_); }

    void note_if_cut(std::vector<std::string> &notices) const {
        if (reader_.cut())
            notices.push_back(name_ + ": its last snapshot is cut short, and left out");
    }

private:
    static int open_recording(const std::string &path) {
        const int file = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
        if (file < 0)
            throw system_failure(path, errno);
        return file;
    }

    std::string name_;
    os::File file_;
    Reader reader_;
    Snapshot upcoming_;
    bool has_upcoming_ = false;
};

class Replay : public Feed {
public:
    explicit Replay(const std::vector<std::string> &paths) {
        for (const std::string &path : paths)
            recordings_.emplace_back(path);
    }

    // A frame ends before a run comes round again, or one appears that began after the others.
    std::optional<Frame> next() override {
        FrameBuilder builder;
        std::set<std::string> runs;
        int64_t end_ms = INT64_MAX;
        while (Recording *recording = earliest()) {
            const Snapshot &snapshot = *recording->upcoming();
            if (snapshot.run_began_ms >= end_ms || !runs.insert(snapshot.source.key()).second)
                break;
            end_ms = snapshot.time_ms;
            builder.take(windows_.update(snapshot));
            recording->advance();
        }
        if (runs.empty())
            return {};
        std::vector<std::string> notices;
        for (const Recording &recording : recordings_)
            recording.note_if_cut(notices);
        return builder.finish(std::move(notices));
    }

    bool is_replay() const override { return true; }

private:
    Recording *earliest() {
        Recording *found = nullptr;
        for (Recording &recording : recordings_) {
            const Snapshot *upcoming = recording.upcoming();
            if (upcoming != nullptr &&
                (found == nullptr || upcoming->time_ms < found->upcoming()->time_ms))
                found = &recording;
        }
        return found;
    }

    std::deque<Recording> recordings_;
    Windows windows_;
};

} // namespace

std::unique_ptr<Feed> open_feed(const std::vector<std::string> &targets) {
    const auto file = std::find_if(targets.begin(), targets.end(), is_file_target);
    if (file == targets.end())
        return std::make_unique<LiveFeed>(targets);
    const auto daemon = std::find_if_not(targets.begin(), targets.end(), is_file_target);
    if (daemon != targets.end())
        throw Error("{} is a file and {} is not; top replays files or follows daemons, not both",
                    *file, *daemon);
    return std::make_unique<Replay>(targets);
}

} // namespace latmet::tool::top
