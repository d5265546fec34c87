// Runs other programs from a test, and collects their output.
#pragma once

#include <functional>
#include <string>
#include <sys/types.h>
#include <vector>

namespace test {

// The program, found on PATH, and its arguments. Start it with "env" to set variables.
using Command = std::vector<std::string>;

struct Outcome {
    int status = 0; // the exit status, or 128 plus the number of the fatal signal
    std::string out;
    std::string err;
};

// Runs in the background, and is killed if it outlives this object.
class Process {
public:
    explicit Process(const Command &command, const std::string &input = "");
    Process(const Process &) = delete;
    Process &operator=(const Process &) = delete;
    ~Process();

    pid_t pid() const { return pid_; }
    // What it has written so far.
    std::string out() const;
    std::string err() const;

    Outcome wait();
    Outcome stop(int signal);

private:
    std::string files_;
    pid_t pid_ = -1;
};

Outcome run(const Command &command, const std::string &input = "");

// Gives what it printed, and fails the test if it did not succeed.
std::string output_of(const Command &command, const std::string &input = "");

// Waits for a child, and gives its status as Outcome does.
int wait_for_child(pid_t pid);

// Skips the test if the program is not on PATH. If LATMET_TEST_REQUIRE_PROGRAMS is set, as
// contrib/dev sets it, the test fails instead.
void require_program(const std::string &name);

// Polls until another thread or process has made `condition` true. Returns false after 20 s.
bool eventually(const std::function<bool()> &condition);

} // namespace test
