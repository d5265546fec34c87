#include "tool/commands/commands.hpp"

#include "tool/base/text.hpp"

namespace latmet::tool {
namespace {

constexpr size_t page_width = 79;
constexpr size_t name_width = 26;

std::string entry(const std::string &spelling, const std::string &text) {
    const std::string next_line = '\n' + std::string(name_width, ' ');
    std::string out = "  " + spelling;
    // Keep two spaces before the text. After only one, its first word would look like the name of a
    // value.
    if (out.size() + 2 > name_width)
        out += next_line;
    else
        out.resize(name_width, ' ');
    for (const char letter : wrapped(text, page_width - name_width)) {
        if (letter == '\n')
            out += next_line;
        else
            out += letter;
    }
    return out + '\n';
}

std::string spelling_of(const Option &option) {
    const bool is_list = std::holds_alternative<std::vector<std::string> *>(option.target);
    if (option.is_operand())
        return option.names + (is_list ? "..." : "");
    return joined({option.names, option.value_name, joined(option.choices, "|")}, " ");
}

std::string options_heading() {
    return "\nOptions:\n" + entry("-h,--help", "print this help");
}

} // namespace

std::string help_for(const std::vector<Command> &commands) {
    std::string out = "Read the latency statistics of programs that use the latmet library.\n"
                      "Usage: latmet COMMAND [OPTIONS]\n" +
                      options_heading() + entry("--version", "print the version") + "\nCommands:\n";
    for (const Command &command : commands)
        out += entry(command.name, command.summary);
    return out + "\nA target is a snapshot file or a recording (- for standard input), a pid, a\n"
                 "daemon's name or a publish directory. The exit status is 0, 1 for a failed\n"
                 "check, or 2 for bad usage or input.\n\n"
                 "Example:\n  latmet report --sort p99 exampled\n\n"
                 "See latmet COMMAND --help, and latmet(1).\n";
}

std::string help_for(const Command &command) {
    std::string usage = "Usage: latmet " + command.name + " [OPTIONS]";
    std::string operands;
    std::string options = options_heading();
    for (const Option &option : command.options) {
        const std::string spelling = spelling_of(option);
        if (option.is_operand()) {
            usage += option.required ? ' ' + spelling : " [" + spelling + ']';
            operands += entry(spelling, option.help);
        } else {
            options += entry(spelling, option.help + (option.required ? " (required)" : ""));
        }
    }
    return wrapped(command.summary, page_width) + '\n' + usage + '\n' +
           (operands.empty() ? "" : "\nOperands:\n" + operands) + options + "\nExamples:\n  " +
           joined(command.examples, "\n  ") + '\n';
}

} // namespace latmet::tool
