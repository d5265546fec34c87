#include "tool/top/playhead.hpp"

#include "os/files.hpp"
#include "tool/base/error.hpp"
#include "tool/base/text.hpp"
#include "tool/input/reader.hpp"
#include "tool/model/arithmetic.hpp"

#include <algorithm>
#include <cerrno>
#include <fcntl.h>
#include <set>
#include <sys/stat.h>
#include <unistd.h>

namespace latmet::tool::top {
namespace {

constexpr size_t frames_in_trend = 60;

// A file on standard input is opened by this name, which gives each reader its own place in it.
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

class Playhead::Recording {
public:
    explicit Recording(const std::string &path)
        : name_(path == "-" ? "standard input" : path), file_(open_recording(path)),
          reader_(name_, file_.descriptor()) {
        advance();
    }

    // Null at the end.
    Snapshot *upcoming() { return has_upcoming_ ? &upcoming_ : nullptr; }
    void advance() { has_upcoming_ = reader_.next(upcoming_); }

    void note_if_cut(std::vector<std::string> &notices) const {
        if (reader_.cut())
            notices.push_back(printable(name_) + ": its last snapshot is cut short, and left out");
    }

private:
    std::string name_;
    os::File file_;
    Reader reader_;
    Snapshot upcoming_;
    bool has_upcoming_ = false;
};

Playhead::Playhead(const std::vector<std::string> &paths) {
    for (const std::string &path : paths) {
        try {
            recordings_.push_back(std::make_unique<Recording>(path));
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
    return std::all_of(paths.begin(), paths.end(), is_regular);
}

Playhead::Recording *Playhead::earliest() const {
    Recording *found = nullptr;
    for (const std::unique_ptr<Recording> &recording : recordings_) {
        const Snapshot *upcoming = recording->upcoming();
        if (upcoming != nullptr &&
            (found == nullptr || upcoming->time_ms < found->upcoming()->time_ms))
            found = recording.get();
    }
    return found;
}

// A frame ends before a run comes round again, or one appears that began after the others.
bool Playhead::step() {
    std::set<std::string> keys;
    std::map<Service *, std::vector<Snapshot>> new_windows;
    while (Recording *recording = earliest()) {
        Snapshot &snapshot = *recording->upcoming();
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
        recording->advance();
    }
    for (const auto &[service, windows] : new_windows) {
        service->trend.add(add(windows));
        service->trend.keep_latest(frames_in_trend);
    }
    return !keys.empty();
}

void Playhead::step_to(int64_t time_ms) {
    for (Recording *next = nullptr;
         (next = earliest()) != nullptr && next->upcoming()->time_ms <= time_ms;)
        step();
}

std::vector<std::string> Playhead::notices() const {
    std::vector<std::string> notices;
    for (const std::unique_ptr<Recording> &recording : recordings_)
        recording->note_if_cut(notices);
    return notices;
}

} // namespace latmet::tool::top
