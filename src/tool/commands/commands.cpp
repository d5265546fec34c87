#include "tool/commands/commands.hpp"

namespace latmet::tool {

Command report_command();
Command merge_command();
Command diff_command();
Command check_command();
Command export_command();
Command list_command();
Command top_command();
Command record_command();
Command set_command();
Command serve_command();

std::vector<Command> all_commands() {
    return {report_command(), merge_command(), diff_command(),   check_command(), export_command(),
            list_command(),   top_command(),   record_command(), set_command(),   serve_command()};
}

} // namespace latmet::tool
