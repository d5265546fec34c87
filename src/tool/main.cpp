#include "tool/commands/commands.hpp"

#include <csignal>

int main(int argc, char **argv) {
    // A limit on file size is then a failed write, which is reported and undone.
    signal(SIGXFSZ, SIG_IGN);
    return latmet::tool::run_command_line({argv + (argc > 0 ? 1 : 0), argv + argc});
}
