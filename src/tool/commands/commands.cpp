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
    std::vector<Command> commands;
    commands.push_back(report_command());
    commands.push_back(merge_command());
    commands.push_back(diff_command());
    commands.push_back(check_command());
    commands.push_back(export_command());
    commands.push_back(list_command());
    commands.push_back(top_command());
    commands.push_back(record_command());
    commands.push_back(set_command());
    commands.push_back(serve_command());
    return commands;
}

} // namespace latmet::tool
