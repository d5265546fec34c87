#include "daemons/sandbox.hpp"

#include "support/files.hpp"
#include "support/runner.hpp"

#include <arpa/inet.h>
#include <csignal>
#include <fcntl.h>
#include <filesystem>
#include <unistd.h>

namespace test {
namespace {

constexpr uid_t nobody = 65534;

} // namespace

void install_module(const std::string &file) {
    require_program("make");
    const std::string source = SOURCE_ROOT;
    const std::string build = BUILD_ROOT;
    const std::string modules = build + "/tests/daemons/modules";
    std::filesystem::create_directories(modules);
    // Suites run side by side, and two of them need the nginx module.
    output_of({"flock", modules + "/" + file + ".lock", "make", "-C", modules, "-f",
               source + "/tests/daemons/Makefile", "SOURCE=" + source, "BUILD=" + build, file});
    output_of({"install", modules + "/" + file, build + "/src/liblatmet.so.0", "."});
    hand_over(".");
}

Command unprivileged(const Command &command) {
    Command whole = {"env", "LD_LIBRARY_PATH=" + scratch_directory()};
    const std::string id = std::to_string(nobody);
    if (geteuid() == 0)
        whole.insert(whole.begin(), {"setpriv", "--reuid", id, "--regid", id, "--clear-groups"});
    whole.insert(whole.end(), command.begin(), command.end());
    return whole;
}

void hand_over(const std::string &path) {
    if (geteuid() == 0)
        ck_assert_int_eq(chown(path.c_str(), nobody, nobody), 0);
}

int listen_on_loopback(int &port) {
    const int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    sockaddr_in place{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    socklen_t size = sizeof place;
    ck_assert_int_eq(bind(listener, reinterpret_cast<sockaddr *>(&place), size), 0);
    ck_assert_int_eq(listen(listener, SOMAXCONN), 0);
    getsockname(listener, reinterpret_cast<sockaddr *>(&place), &size);
    port = ntohs(place.sin_port);
    return listener;
}

int free_port() {
    int port = 0;
    close(listen_on_loopback(port));
    return port;
}

std::vector<std::string> await_lines(const Process &process, const std::string &part,
                                     size_t count) {
    std::vector<std::string> lines;
    const bool found = eventually([&] {
        lines = lines_of(process.err());
        std::erase_if(
            lines, [&](const std::string &line) { return line.find(part) == std::string::npos; });
        return lines.size() >= count;
    });
    ck_assert_msg(found, "not %zu of \"%s\" in\n%.3000s", count, part.c_str(),
                  process.err().c_str());
    return lines;
}

std::string reported(const std::string &service, const std::string &columns) {
    return run({LATMET_TOOL, "report", "--format", "csv", "--columns", columns, "runs/" + service})
        .out;
}

FrozenFile::FrozenFile(const std::string &path)
    : path_(path), descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    // The kernel asks for the lease back with this signal.
    signal(SIGIO, SIG_IGN);
    ck_assert_int_eq(fcntl(descriptor_, F_SETLEASE, F_WRLCK), 0);
}

FrozenFile::~FrozenFile() {
    close(descriptor_);
}

void FrozenFile::await_victim() const {
    ck_assert(eventually([&] { return fcntl(descriptor_, F_GETLEASE) != F_WRLCK; }));
    // A reader that waits for a lease wakes at each tick of the kernel, until a writer asks too.
    ck_assert_int_eq(open(path_.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC), -1);
}

} // namespace test
