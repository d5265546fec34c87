// Runs Debian's own daemons in the test's scratch directory, as a user who is not root.
#pragma once

#include "support/process.hpp"

#include <string>
#include <vector>

namespace test {

// Builds a target of tests/daemons/Makefile. Copies it and the library into the scratch directory,
// since the daemon's user may be unable to read the build directory.
void install_module(const std::string &file);

// The command, as nobody if the test runs as root. It finds the library that install_module copied.
Command unprivileged(const Command &command);

// Makes a file that the test has written belong to the user of `unprivileged`.
void hand_over(const std::string &path);

// Returns a socket that listens on a free port of loopback, and sets `port`.
int listen_on_loopback(int &port);
int free_port();

// Waits until `count` lines of the process's standard error contain `part`, and returns them.
std::vector<std::string> await_lines(const Process &process, const std::string &part,
                                     size_t count = 1);

// What `latmet report` prints as CSV, with those columns, for the service in the directory `runs`.
std::string reported(const std::string &service, const std::string &columns);

// Stands in for a disk that hangs. While this lives, a lease makes any open(2) of the file block.
class FrozenFile {
public:
    explicit FrozenFile(const std::string &path);
    FrozenFile(const FrozenFile &) = delete;
    ~FrozenFile();

    // Waits until a process is blocked on the file.
    void await_victim() const;

private:
    std::string path_;
    int descriptor_;
};

} // namespace test
