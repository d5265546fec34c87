// Runs `latmet top` on a real terminal, which tmux provides.
#pragma once

#include "support/process.hpp"

namespace test {

// Runs `latmet top ARGUMENTS` in a tmux server of its own, and then prints its exit status.
class Tmux {
public:
    explicit Tmux(const std::string &arguments, const std::string &locale = "C.UTF-8");
    Tmux(const Tmux &) = delete;
    Tmux &operator=(const Tmux &) = delete;
    ~Tmux();

    void press(const std::string &key);
    void resize(int columns, int lines);
    std::string screen();
    // Waits until the screen matches the regular expression, as await_match() does.
    std::string await(const std::string &pattern);

private:
    Process server_;
};

} // namespace test
