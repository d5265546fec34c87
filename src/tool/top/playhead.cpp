#include "tool/top/playhead.hpp"

#include "os/files.hpp"
#include "tool/base/error.hpp"
#include "tool/base/text.hpp"
#include "tool/input/reader.hpp"
#include "tool/model/arithmetic.hpp"

#include <algorithm>
#include <cerrno>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace latmet::tool::top {
namespace {

constexpr size_t frames_in_trend = 60;

// If standard input is a file, opening /dev/stdin gives each Playhead its own offset in that file.
const char *file_for(const std::string &path) {
    return path == "-" ? "/dev/stdin" : path.c_str();
}

bool is_regular(const std::string &path) {
    struct stat status = {};
    return stat(file_for(path), &status) == 0 && S_ISREG(status.st_mode) &&
           access(file_for(path), R_OK) == 0;
}

int open_recording(const std::string &path) {
    const int file = path == "-" && !is_regular(path) ? dup(STDIN_FILENO)
                                                      : open(file_for(path), O_RDONLY | O_CLOEXEC);
    if (file < 0)
        throw system_failure(path, errno);
    return file;
}

} // namespace

// One file, read one snapshot ahead.
struct Playhead::Recording {
    explicit Recording(const std::string &path)
        : name(path == "-" ? "standard input" : path), file(open_recording(path)),
          reader(name, file.descriptor()) {
        reader.next(next); // a file with no snapshot is an error
    }

    std::string name;
    os::File file;
    Reader reader;
    Snapshot next;
};

Playhead::Playhead(const std::vector<std::string> &paths) {
    for (const std::string &path : paths) {
        try {
            recordings_.push_back(std::make_unique<Recording>(path));
            waiting_.emplace(recordings_.back()->next.time_ms, recordings_.size() - 1);
        } catch (const EmptyInput &) {
            if (recordings_.empty() && &path == &paths.back())
                throw;
            warn(path + " is empty, and is left out");
        }
    }
    step();
}

Playhead::~Playhead() = default;

bool Playhead::can_read_again(const std::vector<std::string> &paths) {
    return std::ranges::all_of(paths, is_regular);
}

Playhead::Recording *Playhead::earliest() const {
    return waiting_.empty() ? nullptr : recordings_[waiting_.begin()->second].get();
}

void Playhead::advance_earliest() {
    const size_t index = waiting_.extract(waiting_.begin()).value().second;
    if (Recording &recording = *recordings_[index]; recording.reader.next(recording.next))
        waiting_.emplace(recording.next.time_ms, index);
}

// A frame ends just before a second snapshot of one of its runs, or before a snapshot of a run that
// began after the frame's last snapshot.
bool Playhead::step() {
    std::set<std::string> keys;
    std::map<Service *, std::vector<Snapshot>> new_windows;
    while (Recording *recording = earliest()) {
        Snapshot &snapshot = recording->next;
        const std::string key = snapshot.source.key();
        if (keys.empty())
            first_ms_ = snapshot.time_ms;
        else if (snapshot.run_began_ms >= last_ms_ || keys.contains(key))
            break;
        keys.insert(key);
        last_ms_ = snapshot.time_ms;

        Service &service = services_[snapshot.source.title()];
        if (new_windows.try_emplace(&service).second)
            service.in_frame.clear();
        const auto [place, is_first] = service.runs.try_emplace(key);
        Run &run = place->second;
        service.in_frame.push_back(&run);
        if (is_first || snapshot.uptime_ns > run.snapshot.uptime_ns) {
            run.window = is_first ? snapshot : subtract(snapshot, run.snapshot);
            std::swap(run.snapshot, snapshot);
            if (!is_first)
                new_windows[&service].push_back(run.window);
        }
        advance_earliest();
    }
    for (const auto &[service, windows] : new_windows) {
        service->trend.add(add(windows));
        service->trend.keep_latest(frames_in_trend);
    }
    return !keys.empty();
}

void Playhead::step_to(int64_t time_ms) {
    while (earliest() != nullptr && earliest()->next.time_ms <= time_ms)
        step();
}

std::vector<std::string> Playhead::notices() const {
    std::vector<std::string> notices;
    for (const std::unique_ptr<Recording> &recording : recordings_) {
        if (recording->reader.cut())
            notices.push_back(printable(recording->name) +
                              ": its last snapshot is cut short, and left out");
    }
    return notices;
}

} // namespace latmet::tool::top
