#include "live/tmux.hpp"

#include "live/scene.hpp"
#include "support/runner.hpp"

#include <csignal>

namespace test {
namespace {

Command server_command() {
    require_program("tmux");
    return {"env", "SHELL=/bin/sh", "tmux", "-S", "./tmux", "-f", "/dev/null", "-D"};
}

std::string tell(Command command) {
    command.insert(command.begin(), {"tmux", "-u", "-S", "./tmux"});
    return output_of(command);
}

} // namespace

Tmux::Tmux(const std::string &arguments, const std::string &locale) : server_(server_command()) {
    ck_assert(eventually([] {
        return run({"tmux", "-S", "./tmux", "-N", "list-buffers"}).status == 0;
    }));
    tell({"new-session", "-d", "-x", "120", "-y", "24",
          "trap : INT; LC_ALL=" + locale + " '" LATMET_TOOL "' top --interval 100ms " + arguments +
              "; echo status $?; exec cat"});
}

Tmux::~Tmux() {
    server_.stop(SIGTERM);
}

void Tmux::press(const std::string &key) {
    tell({"send-keys", key});
}

void Tmux::resize(int columns, int lines) {
    tell({"resize-window", "-x", std::to_string(columns), "-y", std::to_string(lines)});
}

std::string Tmux::screen() {
    return tell({"capture-pane", "-p"});
}

std::string Tmux::await(const std::string &pattern) {
    return await_match([&] { return screen(); }, pattern);
}

} // namespace test
