#include "stage.hpp"

#include <algorithm>
#include <csignal>
#include <cstddef>
#include <cstring>
#include <fcntl.h>
#include <fstream>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utility>

namespace sweep {
namespace {

// Of real time. No order takes more than milliseconds of work.
constexpr unsigned patience_s = 60;

std::string content_of(const std::string &path) {
    std::ostringstream content;
    content << std::ifstream(path).rdbuf();
    return content.str();
}

} // namespace

std::string describe(int status) {
    if (WIFSIGNALED(status))
        return text_of("is killed by SIG", sigabbrev_np(WTERMSIG(status)));
    return WEXITSTATUS(status) == sweep_status_of_harm
               ? "finds its own descriptors closed or written to"
               : text_of("exits with ", WEXITSTATUS(status));
}

Stage::Stage(Programs programs, std::string directory)
    : programs_(std::move(programs)), directory_(std::move(directory)) {
    const int file = open((directory_ + "/world").c_str(), O_RDWR | O_CREAT, 0600);
    void *memory = ftruncate(file, sizeof *world_) != 0
                       ? MAP_FAILED
                       : mmap(nullptr, sizeof *world_, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (memory == MAP_FAILED)
        throw Failure{text_of("cannot map the shared memory: ", strerror(errno))};
    world_ = static_cast<sweep_world *>(memory);
    parents_.fill(vacant);

    struct sigaction interrupt = {};
    interrupt.sa_handler = [](int) {};
    sigaction(SIGALRM, &interrupt, nullptr);
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    command_ = start(programs_.command, {"LD_PRELOAD=" + programs_.shim, "SWEEP_SERVE=1"}, "/");
}

Stage::~Stage() {
    reset();
    end(command_);
}

void Stage::reset() {
    for (int slot = 0; slot < sweep_slots; slot++) {
        if (slot != command_)
            end(slot);
    }
    // Their orphans.
    while (waitpid(-1, nullptr, WNOHANG) > 0) {
    }
    const sweep_process command = process(command_);
    memset(world_, 0, offsetof(sweep_world, log));
    process(command_) = command;
    // Later processes get the same pids in every case. This counter is the sandbox's own.
    std::ofstream("/proc/sys/kernel/ns_last_pid") << 99;
}

void Stage::end(int slot) {
    if (!lives(slot))
        return;
    if (process(slot).pid > 0) {
        kill(process(slot).pid, SIGKILL);
        waitpid(process(slot).pid, nullptr, 0);
    }
    parents_[static_cast<size_t>(slot)] = vacant;
}

int Stage::take_slot(int parent) {
    auto *const found = std::find(parents_.begin(), parents_.end(), vacant);
    if (found == parents_.end())
        throw Failure{"the script has too many processes"};
    *found = parent;
    const auto slot = static_cast<int>(found - parents_.begin());
    process(slot) = {};
    process(slot).born_ns = world_->elapsed_ns + world_->suspended_ns;
    return slot;
}

int Stage::start(const std::string &program, const Words &environment,
                 const std::string &directory) {
    const int slot = take_slot(this_process);
    Words all = environment;
    all.push_back("SWEEP_WORLD=" + directory_ + "/world");
    all.push_back(text_of("SWEEP_SLOT=", slot));
    std::vector<const char *> pointers;
    for (const std::string &variable : all)
        pointers.push_back(variable.c_str());
    pointers.push_back(nullptr);
    const pid_t child = fork();
    if (child == 0) {
        for (int descriptor = 3; descriptor < 64; descriptor++)
            close(descriptor);
        if (chdir(directory.c_str()) == 0)
            execle(program.c_str(), program.c_str(), nullptr, pointers.data());
        _exit(127);
    }
    process(slot).pid = child;
    await(slot);
    if (!lives(slot))
        throw Failure{"cannot start " + program};
    return slot;
}

int Stage::start_host(const std::string &settings, const std::string &directory) {
    return start(programs_.host,
                 {"LD_PRELOAD=" + programs_.shim + ":" + programs_.library, "LATMET=" + settings},
                 directory);
}

int Stage::fork_from(int parent) {
    const int slot = take_slot(parent);
    order(parent, text_of("fork ", slot));
    if (process(slot).pid <= 0)
        throw Failure{"cannot fork"};
    return slot;
}

void Stage::resume(int slot, const std::string &order) const {
    snprintf(process(slot).order, sizeof process(slot).order, "%s", order.c_str());
    kill(process(slot).pid, SIGCONT);
}

// Until it stops or ends. Only its parent can wait for it.
void Stage::await(int slot) {
    int &parent = parents_[static_cast<size_t>(slot)];
    if (parent != this_process) {
        resume(parent, text_of("wait ", slot));
        await(parent);
    } else {
        alarm(patience_s);
        const pid_t result = waitpid(process(slot).pid, &process(slot).status, WUNTRACED);
        alarm(0);
        if (result < 0)
            throw Failure{"a process hangs"};
    }
    if (WIFSTOPPED(process(slot).status))
        return;
    parent = vacant;
    std::replace(parents_.begin(), parents_.end(), slot, this_process);
}

void Stage::order(int slot, const std::string &order) {
    resume(slot, order);
    await(slot);
    while (std::exchange(world_->is_in_mid_order, 0) != 0) {
        meanwhile(slot);
        kill(process(slot).pid, SIGCONT);
        await(slot);
    }
}

Output Stage::run_command(const std::string &arguments) {
    const int slot = fork_from(command_);
    const std::string text = text_of(directory_, "/output-", slot);
    const std::string errors = text_of(directory_, "/errors-", slot);
    order(slot, text_of(text, ' ', errors, ' ', arguments));
    Output output{process(slot).status, content_of(text), content_of(errors)};
    say(output.errors);
    return output;
}

void Stage::say(const std::string &text) const {
    for (const std::string &line : is_verbose ? split(text, '\n') : Words())
        dprintf(STDOUT_FILENO, "# %s\n", line.c_str());
}

} // namespace sweep
