// The processes of a case: hosts, and forks of the command. Each has a slot in the shared memory.
#pragma once

#include "text.hpp"
#include "world.h"

#include <array>
#include <functional>

namespace sweep {

// How a case has failed.
struct Failure {
    std::string what;
};

// Why a case cannot run here.
struct Skip {
    std::string reason;
};

struct Programs {
    std::string host;
    std::string shim;
    std::string library;
    std::string command;
};

struct Output {
    int status = 0; // from waitpid
    std::string text;
    std::string errors;
};

// Words a status from waitpid, as in "exits with 2".
std::string describe(int status);

class Stage {
public:
    // It must be made in a sandbox, whose directory this is.
    Stage(Programs programs, std::string directory);
    Stage(const Stage &) = delete;
    ~Stage();

    const std::string &directory() const { return directory_; }
    sweep_world &world() const { return *world_; }
    sweep_process &process(int slot) const { return world_->processes[slot]; }
    bool lives(int slot) const { return parents_[static_cast<size_t>(slot)] != vacant; }

    // Ends the hosts, and puts the clocks back.
    void reset();

    // These return the new process's slot.
    int start_host(const std::string &settings, const std::string &directory);
    int fork_from(int parent);

    // Returns once the process has obeyed, or has ended.
    void order(int slot, const std::string &order);
    Output run_command(const std::string &arguments);

    // Prints the text as TAP comments, if `is_verbose`.
    void say(const std::string &text) const;
    bool is_verbose = false;

    // Called while a process is stopped in the middle of an order.
    std::function<void(int slot)> meanwhile;

private:
    static constexpr int vacant = -2;
    static constexpr int this_process = -1;

    int take_slot(int parent);
    int start(const std::string &program, const Words &environment, const std::string &directory);
    void resume(int slot, const std::string &order) const;
    void await(int slot);
    void end(int slot);

    Programs programs_;
    std::string directory_;
    sweep_world *world_ = nullptr;
    std::array<int, sweep_slots> parents_{};
    int command_ = vacant;
};

} // namespace sweep
