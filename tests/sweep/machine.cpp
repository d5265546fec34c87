#include "machine.hpp"

#include <cstring>
#include <fcntl.h>
#include <filesystem>
#include <map>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

namespace sweep {
namespace {

namespace fs = std::filesystem;

int64_t ns_in(const std::string &seconds) {
    return static_cast<int64_t>(std::stod(seconds) * 1e9);
}

bool is_locked(const fs::path &path) {
    const int file = open(path.c_str(), O_RDONLY);
    const bool is_held = flock(file, LOCK_EX | LOCK_NB) != 0;
    close(file);
    return is_held;
}

// As systemd-tmpfiles does, it spares a locked directory and a file with the sticky bit.
void remove_older(const fs::path &directory, int64_t second) {
    if (is_locked(directory))
        return;
    for (const fs::directory_entry &entry : fs::directory_iterator(directory)) {
        struct stat status = {};
        lstat(entry.path().c_str(), &status);
        if (S_ISDIR(status.st_mode))
            remove_older(entry.path(), second);
        else if (status.st_mtime < second && (status.st_mode & S_ISVTX) == 0)
            fs::remove(entry.path());
    }
}

} // namespace

Machine::Machine(Stage &stage) : stage_(stage), directory_(stage.directory() + "/case") {
    stage_.reset();
    fs::remove_all(directory_);
    make_directory({"", directory_, "755"});
}

Machine::~Machine() {
    stage_.reset();
    for (auto path = mounts_.rbegin(); path != mounts_.rend(); ++path)
        umount2(path->c_str(), MNT_DETACH);
}

void Machine::act(const Words &words) {
    static const std::map<std::string, void (Machine::*)(const Words &)> verbs = {
        {"skip", &Machine::skip},
        {"step", &Machine::step},
        {"suspend", &Machine::suspend},
        {"hang", &Machine::hang},
        {"mkdir", &Machine::make_directory},
        {"remove", &Machine::remove},
        {"remove-ending", &Machine::remove_by_ending},
        {"clean", &Machine::clean},
        {"mount", &Machine::mount},
        {"remount", &Machine::remount},
        {"fill", &Machine::fill},
        {"free", &Machine::free},
        {"root", &Machine::need_root}};
    if (!verbs.contains(words[0]))
        throw Failure{"script: there is no step " + words[0]};
    (this->*verbs.at(words[0]))(words);
}

// "skip SECONDS" moves every clock, "step" only the wall clock, and "suspend" all but the
// monotonic.
void Machine::skip(const Words &words) {
    stage_.world().elapsed_ns += static_cast<uint64_t>(ns_in(words.at(1)));
}

void Machine::step(const Words &words) {
    stage_.world().wall_step_ns += ns_in(words.at(1));
}

void Machine::suspend(const Words &words) {
    stage_.world().suspended_ns += static_cast<uint64_t>(ns_in(words.at(1)));
}

// "hang on" or "hang off".
void Machine::hang(const Words &words) {
    stage_.world().hangs = words.at(1) == "on" ? 1 : 0;
}

// "mkdir PATH MODE [OWNER]"
void Machine::make_directory(const Words &words) {
    const char *path = words.at(1).c_str();
    const auto mode = static_cast<mode_t>(std::stoul(words.at(2), nullptr, 8));
    if (mkdir(path, mode) != 0 || chmod(path, mode) != 0)
        throw Failure{"cannot make " + words.at(1)};
    if (words.size() > 3 && chown(path, static_cast<uid_t>(std::stoul(words.at(3))), 0) != 0)
        throw Skip{"it needs other users"};
}

// The path of a fault comes from the program under test.
void Machine::require_inside(const std::string &path) const {
    if (!path.starts_with(directory_ + "/") || contains(path, ".."))
        throw Failure{path + " is not the case's to remove"};
}

// "remove PATH"
void Machine::remove(const Words &words) {
    const std::string &path = words.at(1);
    require_inside(path);
    fs::remove_all(path.ends_with("/.") ? path.substr(0, path.size() - 2) : path);
}

// "remove-ending DIRECTORY ENDING", which must find a file.
void Machine::remove_by_ending(const Words &words) {
    require_inside(words.at(1));
    Words paths;
    for (const fs::directory_entry &entry : fs::recursive_directory_iterator(words.at(1))) {
        if (entry.path().string().ends_with(words.at(2)))
            paths.push_back(entry.path());
    }
    if (paths.empty())
        throw Failure{"the script finds no file that ends in " + words.at(2)};
    for (const std::string &path : paths)
        fs::remove_all(path);
}

// "clean DIRECTORY SECONDS" removes the files that are older.
void Machine::clean(const Words &words) {
    require_inside(words.at(1));
    const uint64_t now = sweep_first_second + stage_.world().elapsed_ns / sweep_second;
    remove_older(words.at(1), static_cast<int64_t>(now) - std::stoll(words.at(2)));
}

void Machine::add_mount(const std::string &source, const std::string &path, unsigned long flags,
                        const std::string &options) {
    if (::mount(source.c_str(), path.c_str(), source.c_str(), flags, options.c_str()) != 0)
        throw Skip{text_of("cannot mount ", source, " on ", path, ": ", strerror(errno))};
    if ((flags & MS_REMOUNT) == 0)
        mounts_.push_back(path);
}

// "mount TYPE PATH OPTIONS"
void Machine::mount(const Words &words) {
    add_mount(words.at(1), words.at(2), 0, words.at(3));
}

// "remount PATH ro" or "rw". Only a file system that has no writer can be made read-only, so this
// covers the directory with a mount of itself.
void Machine::remount(const Words &words) {
    const std::string &path = words.at(1);
    require_inside(path);
    if (words.at(2) == "rw") {
        umount2(path.c_str(), MNT_DETACH);
        return;
    }
    add_mount(path, path, MS_BIND, "");
    add_mount(path, path, MS_BIND | MS_REMOUNT | MS_RDONLY, "");
}

// "fill DIRECTORY blocks" or "inodes", on a small file system that the script has mounted.
void Machine::fill(const Words &words) {
    require_inside(words.at(1));
    const std::string ballast = words.at(1) + "/ballast";
    fs::create_directory(ballast);
    const std::string page(words.at(2) == "blocks" ? 4096 : 0, 'x');
    for (int number = 0; number < 1000; number++) {
        const int file = open(text_of(ballast, '/', number).c_str(), O_WRONLY | O_CREAT, 0600);
        const bool has_room = write(file, page.data(), page.size()) >= 0;
        close(file);
        if (!has_room)
            return;
    }
    throw Failure{"the script cannot fill " + words.at(1)};
}

void Machine::free(const Words &words) {
    remove({"", words.at(1) + "/ballast"});
}

void Machine::need_root(const Words & /*words*/) {
    if (geteuid() != 0)
        throw Skip{"it needs root"};
}

} // namespace sweep
