#include "tool/live/trusted_path.hpp"

#include "os/files.hpp"
#include "tool/base/error.hpp"

#include <cerrno>
#include <climits>
#include <fcntl.h>
#include <filesystem>
#include <linux/magic.h>
#include <memory>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

namespace latmet::tool {
namespace {

constexpr unsigned max_links = 40;

bool others_can_write(int directory) {
    os::FileStatus status;
    return os::status_of(directory, "", status) != 0 ||
           (status.owner != 0 && status.owner != geteuid()) ||
           (status.mode & (S_IWGRP | S_IWOTH)) != 0;
}

// A level at a time, each opened from the last, so that nothing can be swapped in meanwhile.
class Walk {
public:
    explicit Walk(const std::string &path) : path_(path) {
        here_ = std::make_unique<os::File>(
            os::open_file(AT_FDCWD, path.starts_with('/') ? "/" : ".", O_PATH));
        follow(path);
    }

    int open() const {
        const int descriptor = os::open_file(here_->descriptor(), ".", O_RDONLY | O_DIRECTORY);
        if (descriptor < 0)
            throw system_failure(path_, descriptor);
        return descriptor;
    }

private:
    void follow(const std::filesystem::path &path) {
        for (const std::filesystem::path &level : path) {
            if (!level.empty())
                step(level);
        }
    }

    void step(const std::string &name) {
        const int next =
            os::open_file(here_->descriptor(), name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW);
        if (next >= 0) {
            here_ = std::make_unique<os::File>(next);
            return;
        }
        // The text of /proc/PID/root is "/", and only the kernel knows where it leads.
        struct statfs system = {};
        if (name == "root" && fstatfs(here_->descriptor(), &system) == 0 &&
            system.f_type == PROC_SUPER_MAGIC) {
            const int root = os::open_file(here_->descriptor(), "root", O_PATH | O_DIRECTORY);
            if (root < 0)
                throw system_failure(path_, root);
            here_ = std::make_unique<os::File>(root);
            return;
        }
        std::string target(PATH_MAX, '\0');
        const ssize_t size =
            readlinkat(here_->descriptor(), name.c_str(), target.data(), target.size());
        if (size < 0)
            throw system_failure(path_, next);
        if (others_can_write(here_->descriptor()))
            throw Error("{}: {} is a link in a directory that another user can write; give the "
                        "real path",
                        path_, name);
        if (++links_ > max_links)
            throw system_failure(path_, ELOOP);
        target.resize(static_cast<size_t>(size));
        follow(target);
    }

    const std::string &path_;
    std::unique_ptr<os::File> here_;
    unsigned links_ = 0;
};

} // namespace

int open_trusted_directory(const std::string &path) {
    return Walk(path).open();
}

} // namespace latmet::tool
