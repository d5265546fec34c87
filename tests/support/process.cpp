#include "support/process.hpp"

#include "support/files.hpp"
#include "support/runner.hpp"

#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace test {

Process::Process(const Command &command, const std::string &input) {
    static int started;
    files_ = scratch_directory() + "/.process-" + std::to_string(getpid()) + "-" +
             std::to_string(started++);
    write_file(files_ + ".in", input);
    std::vector<char *> arguments;
    for (const std::string &argument : command)
        arguments.push_back(const_cast<char *>(argument.c_str()));
    arguments.push_back(nullptr);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, 0, (files_ + ".in").c_str(), O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, 1, (files_ + ".out").c_str(), O_WRONLY | O_CREAT,
                                     0600);
    posix_spawn_file_actions_addopen(&actions, 2, (files_ + ".err").c_str(), O_WRONLY | O_CREAT,
                                     0600);
    const int error =
        posix_spawnp(&pid_, command.at(0).c_str(), &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    ck_assert_msg(error == 0, "cannot start %s: %s", arguments[0], strerror(error));
}

Process::~Process() {
    if (pid_ > 0) {
        kill(pid_, SIGKILL);
        waitpid(pid_, nullptr, 0);
    }
}

std::string Process::out() const {
    return read_file_or_empty(files_ + ".out");
}

std::string Process::err() const {
    return read_file_or_empty(files_ + ".err");
}

Outcome Process::wait() {
    ck_assert_int_gt(pid_, 0);
    const int status = wait_for_child(pid_);
    pid_ = -1;
    return {status, out(), err()};
}

Outcome Process::stop(int signal) {
    ck_assert_int_gt(pid_, 0);
    kill(pid_, signal);
    return wait();
}

Outcome run(const Command &command, const std::string &input) {
    return Process(command, input).wait();
}

std::string output_of(const Command &command, const std::string &input) {
    const Outcome outcome = run(command, input);
    ck_assert_msg(outcome.status == 0, "%s gave status %d:\n%.1500s%.1500s", command[0].c_str(),
                  outcome.status, outcome.err.c_str(), outcome.out.c_str());
    return outcome.out;
}

int wait_for_child(pid_t pid) {
    int status = 0;
    while (waitpid(pid, &status, 0) < 0)
        ck_assert_int_eq(errno, EINTR);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void require_program(const std::string &name) {
    if (run({"sh", "-c", "command -v \"$0\"", name}).status == 0)
        return;
    ck_assert_msg(getenv("LATMET_TEST_REQUIRE_PROGRAMS") == nullptr, "%s is missing", name.c_str());
    skip(name + " is not installed");
}

bool eventually(const std::function<bool()> &condition) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
    while (!condition()) {
        if (std::chrono::steady_clock::now() > deadline)
            return false;
        usleep(5000);
    }
    return true;
}

} // namespace test
