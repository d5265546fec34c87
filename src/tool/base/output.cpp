#include "tool/base/output.hpp"

#include "os/files.hpp"
#include "tool/base/error.hpp"
#include "tool/base/packer.hpp"
#include "tool/base/text.hpp"

#include <cerrno>
#include <fcntl.h>
#include <filesystem>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

namespace latmet::tool {
namespace {

std::string with_printable_lines(std::string_view content) {
    std::string safe;
    for (size_t end = 0; (end = content.find('\n')) != std::string_view::npos;) {
        safe += printable(content.substr(0, end)) + '\n';
        content.remove_prefix(end + 1);
    }
    return safe + printable(content);
}

void write_in_place(int descriptor, std::string_view content, const std::string &name) {
    if (isatty(descriptor) != 0)
        write_bytes(descriptor, with_printable_lines(content), name);
    else
        write_bytes(descriptor, content, name);
}

void replace(const std::string &path, std::string_view content, const struct stat *old) {
    struct Job {
        std::string_view content;
        const struct stat *old;
    } job{content, old};
    const auto fill = [](int descriptor, void *arg) {
        const Job &given = *static_cast<const Job *>(arg);
        if (given.old != nullptr && fchmod(descriptor, given.old->st_mode & 0777) != 0)
            return -errno;
        return os::write_all(given.content.data(), given.content.size(), &descriptor);
    };
    const std::string temporary =
        std::filesystem::path(path).replace_filename(fmt::format(".latmet-{}.tmp", getpid()));
    if (const int error =
            os::replace_file(AT_FDCWD, path.c_str(), temporary.c_str(), fill, &job, 0644))
        throw system_failure(path, error);
}

} // namespace

// Unlike the library's writer, this waits for a slow reader such as a pager, and lets SIGPIPE end
// the process.
void write_bytes(int descriptor, std::string_view bytes, const std::string &name) {
    while (!bytes.empty()) {
        const ssize_t count = write(descriptor, bytes.data(), bytes.size());
        pollfd room{descriptor, POLLOUT, 0};
        if (count >= 0)
            bytes.remove_prefix(static_cast<size_t>(count));
        else if (errno == EAGAIN)
            poll(&room, 1, -1);
        else if (errno != EINTR)
            throw system_failure(name, errno);
    }
}

void print(std::string_view text) {
    write_bytes(STDOUT_FILENO, text, "standard output");
}

void write_output(const std::string &path, std::string_view content) {
    if (path.empty() || path == "-")
        return write_in_place(STDOUT_FILENO, content, "standard output");
    const std::string bytes = encoded_for(path, content);
    struct stat old = {};
    const bool exists = lstat(path.c_str(), &old) == 0;
    if (!exists || S_ISREG(old.st_mode))
        return replace(path, bytes, exists ? &old : nullptr);
    const os::File file(os::open_file(AT_FDCWD, path.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0644));
    if (file.error() != 0)
        throw system_failure(path, file.error());
    write_in_place(file.descriptor(), bytes, path);
}

std::string encoded_for(const std::string &path, std::string_view content) {
    if (!path.ends_with(".gz"))
        return std::string(content);
    Packer packer(Z_DEFAULT_COMPRESSION);
    packer.add(content);
    return packer.finish();
}

} // namespace latmet::tool
