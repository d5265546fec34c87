#include "tool/commands/help.hpp"

#include "tool/base/text.hpp"

#include <fmt/core.h>
#include <sstream>

namespace latmet::tool {
namespace {

constexpr size_t page_width = 79;

std::string entry(const std::string &term, const std::string &text, size_t indent) {
    std::string out = "  " + term;
    size_t column = out.size();
    bool needs_line = column + 2 > indent;
    std::istringstream words(text);
    for (std::string word; words >> word; needs_line = false) {
        if (needs_line || column + 1 + width_of(word) > page_width) {
            out += '\n';
            column = 0;
        }
        const size_t padding = column < indent ? indent - column : 1;
        out.append(padding, ' ') += word;
        column += padding + width_of(word);
    }
    return out + '\n';
}

std::string term_of(const Option &option) {
    std::string term = option.names;
    if (const size_t comma = term.find(','); comma != std::string::npos)
        term.insert(comma + 1, " ");
    for (const std::string &choice : option.choices)
        term += (&choice == option.choices.data() ? ' ' : '|') + choice;
    return option.value_name.empty() ? term : term + ' ' + option.value_name;
}

} // namespace

std::string help_of(const std::vector<Command> &commands) {
    std::string out = "Usage: latmet COMMAND [OPTIONS] [TARGET...]\n\n"
                      "Read the latency statistics of programs that use the latmet library.\n\n"
                      "Commands:\n";
    for (const Command &command : commands)
        out += entry(command.name, command.summary, 11);
    return out + "\nOptions:\n" + entry("-h, --help", "show this help", 15) +
           entry("--version", "show the version", 15) +
           "\nA target is a snapshot file or a recording (- for standard input), a pid, a\n"
           "daemon's name or a publish directory. The exit status is 0, 1 for a failed\n"
           "check, or 2 for bad usage or input.\n\n"
           "Example:\n  latmet report --sort p99 exampled\n\n"
           "See latmet COMMAND --help, and latmet(1).\n";
}

std::string help_of(const Command &command) {
    constexpr size_t indent = 25;
    std::string usage = "Usage: latmet " + command.name + " [OPTIONS]";
    std::string operands;
    std::string options;
    for (const Option &option : command.options) {
        (option.is_operand() ? operands : options) += entry(term_of(option), option.help, indent);
        const bool repeats = std::holds_alternative<std::vector<std::string> *>(option.target);
        const std::string word = term_of(option) + (option.is_operand() && repeats ? "..." : "");
        if (option.required)
            usage += ' ' + word;
        else if (option.is_operand())
            usage += " [" + word + ']';
    }
    std::string out = fmt::format("{}\n\n{}.\n\n{}{}Options:\n{}{}\nExample{}:\n", usage,
                                  command.summary, operands, operands.empty() ? "" : "\n", options,
                                  entry("-h, --help", "show this help", indent),
                                  command.examples.size() == 1 ? "" : "s");
    for (const std::string &example : command.examples)
        out += "  " + example + '\n';
    return out;
}

} // namespace latmet::tool
