#include "machine.hpp"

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

Machine::Machine(Stage &stage) : stage_(stage), directory_(stage.sandbox().directory + "/case") {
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
    (this->*verbs.at(words[0]))(words);
}

// "skip SECONDS" moves every clock, "step" only the wall clock, and "suspend" all but the
// monotonic.
void Machine::skip(const Words &words) {
    stage_.world().elapsed_ns += static_cast<uint64_t>(ns_in(words[1]));
}

void Machine::step(const Words &words) {
    stage_.world().wall_step_ns += ns_in(words[1]);
}

void Machine::suspend(const Words &words) {
    stage_.world().suspended_ns += static_cast<uint64_t>(ns_in(words[1]));
}

// "hang on" or "hang off".
void Machine::hang(const Words &words) {
    stage_.world().hangs = words[1] == "on" ? 1 : 0;
}

// "mkdir PATH MODE [OWNER]"
void Machine::make_directory(const Words &words) {
    const char *path = words[1].c_str();
    const auto mode = static_cast<mode_t>(std::stoul(words[2], nullptr, 8));
    if (mkdir(path, mode) != 0 || chmod(path, mode) != 0)
        throw Failure{"cannot make " + words[1]};
    if (words.size() > 3 && chown(path, static_cast<uid_t>(std::stoul(words[3])), 0) != 0)
        throw Skip{"it needs other users"};
}

// The path of a fault comes from the program under test.
void Machine::require_inside(const std::string &path) const {
    if (!path.starts_with(directory_ + "/") || contains(path, ".."))
        throw Failure{path + " is not the case's to remove"};
}

// "remove PATH"
void Machine::remove(const Words &words) {
    const std::string &path = words[1];
    require_inside(path);
    fs::remove_all(path.ends_with("/.") ? path.substr(0, path.size() - 2) : path);
}

// "remove-ending DIRECTORY ENDING", which must find a file.
void Machine::remove_by_ending(const Words &words) {
    require_inside(words[1]);
    Words paths;
    for (const fs::directory_entry &entry : fs::recursive_directory_iterator(words[1])) {
        if (entry.path().string().ends_with(words[2]))
            paths.push_back(entry.path());
    }
    if (paths.empty())
        throw Failure{"the script finds no file that ends in " + words[2]};
    for (const std::string &path : paths)
        fs::remove_all(path);
}

// "clean DIRECTORY SECONDS" removes the files that are older.
void Machine::clean(const Words &words) {
    require_inside(words[1]);
    const uint64_t now = sweep_first_second + stage_.world().elapsed_ns / sweep_second;
    remove_older(words[1], static_cast<int64_t>(now) - std::stoll(words[2]));
}

// "mount TYPE PATH OPTIONS"
void Machine::mount(const Words &words) {
    stage_.sandbox().mount(words[1].c_str(), words[2], 0, words[3]);
    mounts_.push_back(words[2]);
}

// "remount PATH ro" or "rw". Only a file system that has no writer can be made read-only, so this
// covers the directory with a mount of itself.
void Machine::remount(const Words &words) {
    const char *path = words[1].c_str();
    require_inside(words[1]);
    if (words[2] == "rw") {
        umount2(path, MNT_DETACH);
        return;
    }
    if (!stage_.sandbox().is_private || ::mount(path, path, nullptr, MS_BIND, nullptr) != 0)
        throw Skip{"it needs a mount namespace"};
    mounts_.push_back(words[1]);
    stage_.sandbox().mount("none", words[1], MS_BIND | MS_REMOUNT | MS_RDONLY, "");
}

// "fill DIRECTORY blocks" or "inodes", on a small file system that the script has mounted.
void Machine::fill(const Words &words) {
    require_inside(words[1]);
    const std::string ballast = words[1] + "/ballast";
    fs::create_directory(ballast);
    const std::string page(words[2] == "blocks" ? 4096 : 0, 'x');
    for (int number = 0; number < 1000; number++) {
        const int file = open(text_of(ballast, '/', number).c_str(), O_WRONLY | O_CREAT, 0600);
        const bool has_room = write(file, page.data(), page.size()) >= 0;
        close(file);
        if (!has_room)
            return;
    }
    throw Failure{"the script cannot fill " + words[1]};
}

void Machine::free(const Words &words) {
    remove({"", words[1] + "/ballast"});
}

void Machine::need_root(const Words & /*words*/) {
    if (geteuid() != 0)
        throw Skip{"it needs root"};
}

} // namespace sweep
