#include "tool/live/recording_file.hpp"

#include "tool/base/error.hpp"
#include "tool/base/output.hpp"
#include "tool/input/reader.hpp"

#include <cerrno>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace latmet::tool {
namespace {

bool is_standard_output(const std::string &path) {
    return path.empty() || path == "-";
}

} // namespace

RecordingFile::RecordingFile(const std::string &path)
    : path_(is_standard_output(path) ? "standard output" : path) {
    if (!is_standard_output(path)) {
        open();
        return;
    }
    file_ = std::make_unique<os::File>(dup(STDOUT_FILENO));
    if (file_->error() != 0)
        throw system_failure(path_, errno);
}

void RecordingFile::open() {
    file_ = std::make_unique<os::File>(
        os::open_file(AT_FDCWD, path_.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0644));
    if (file_->error() != 0)
        throw system_failure(path_, file_->error());
    os::FileStatus status;
    os::status_of(file_->descriptor(), "", status);
    is_own_file_ = S_ISREG(status.mode);
    if (is_own_file_ && os::lock_file(file_->descriptor(), LOCK_EX | LOCK_NB) == -EWOULDBLOCK)
        throw Error("{}: another process is recording to this file", path_);
    if (is_own_file_ && status.size != 0)
        prepare_end();
}

bool RecordingFile::has_lost_its_name() const {
    struct stat held = {};
    struct stat named = {};
    if (stat(path_.c_str(), &named) != 0)
        return errno == ENOENT;
    return fstat(file_->descriptor(), &held) == 0 &&
           (held.st_dev != named.st_dev || held.st_ino != named.st_ino);
}

void RecordingFile::append(std::string_view lines) {
    if (is_own_file_ && has_lost_its_name())
        open();
    const off_t size = is_own_file_ ? lseek(file_->descriptor(), 0, SEEK_END) : -1;
    try {
        write_bytes(file_->descriptor(), encoded_for(path_, lines), path_);
    } catch (const Error &) {
        if (size >= 0 && ftruncate(file_->descriptor(), size) != 0)
            warn(path_ + ": the last snapshot is left cut short");
        throw;
    }
}

// A cut snapshot is only tolerated at a recording's end, so nothing may follow one.
void RecordingFile::prepare_end() {
    const os::File old(os::open_file(AT_FDCWD, path_.c_str(), O_RDONLY));
    if (old.error() != 0)
        throw system_failure(path_, old.error());
    Reader reader(path_, old.descriptor());
    try {
        for (Snapshot snapshot; reader.next(snapshot);) {
        }
    } catch (const Error &error) {
        throw Error("cannot append to {}", error.what());
    }
    if (reader.is_compressed() != path_.ends_with(".gz"))
        throw Error("cannot append to {}: it is {}compressed, and its name says otherwise", path_,
                    reader.is_compressed() ? "" : "not ");
    if (reader.is_compressed() && reader.cut())
        throw Error("cannot append to {}: it is cut short; record to a new file", path_);
    if (reader.is_compressed())
        return;
    if (reader.cut()) {
        if (ftruncate(file_->descriptor(), static_cast<off_t>(reader.cut()->offset)) != 0)
            throw system_failure(path_, errno);
        warn(
            fmt::format("{}:{}: removed a snapshot that was cut short", path_, reader.cut()->line));
    }
    char last = '\n';
    if (pread(old.descriptor(), &last, 1, lseek(old.descriptor(), 0, SEEK_END) - 1) == 1 &&
        last != '\n')
        append("\n");
}

} // namespace latmet::tool
