#include "tool/commands/command.hpp"

int main(int argc, char **argv) {
    return latmet::tool::run_command_line({argv + (argc > 0 ? 1 : 0), argv + argc});
}
