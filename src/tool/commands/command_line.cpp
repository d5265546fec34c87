// Parses the command line and runs the command. This is the only file that includes CLI11, which is
// slow to compile.
#include "tool/base/error.hpp"
#include "tool/base/output.hpp"
#include "tool/base/text.hpp"
#include "tool/commands/commands.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

namespace latmet::tool {
namespace {

using Words = std::vector<std::string>;

// Says what is wrong with an option's value; empty if nothing is.
std::string fault_in(const std::string &value, const Words &choices) {
    if (value.empty())
        return "the value is empty";
    if (choices.empty() || std::ranges::find(choices, value) != choices.end())
        return "";
    return value + " not in {" + joined(choices, ",") + '}';
}

void declare(CLI::App &app, const Option &option) {
    if (bool *const *flag = std::get_if<bool *>(&option.target)) {
        app.add_flag(option.names, **flag)->disable_flag_override();
        return;
    }
    Words *const *list = std::get_if<Words *>(&option.target);
    // A callback stores the values. If CLI11 filled a vector itself, it would split a glob such as
    // "[a,b]".
    const CLI::callback_t store = [&option, list](const Words &values) {
        if (list != nullptr)
            **list = values;
        else
            *std::get<std::string *>(option.target) = values.back();
        return true;
    };
    CLI::Option *added = app.add_option(option.names, store);
    added->required(option.required)->take_all();
    added->check([&option](const std::string &value) { return fault_in(value, option.choices); });
    if (list != nullptr && option.is_operand())
        added->expected(1, -1);
    added->allow_extra_args(list != nullptr && (option.is_operand() || option.takes_several));
}

void declare(CLI::App &app, const std::vector<Command> &commands) {
    app.set_version_flag("--version", "latmet " LATMET_TOOL_VERSION);
    app.require_subcommand(1);
    for (const Command &command : commands) {
        CLI::App *added = app.add_subcommand(command.name);
        for (const Option &option : command.options)
            declare(*added, option);
    }
}

// Throws an Error that suggests the nearest command or option. CLI11 makes no suggestions, and
// would complain of a missing operand rather than of the misspelt word.
void refuse_misspelling(const CLI::App &app) {
    Words known;
    for (const CLI::App *command : app.get_subcommands({}))
        known.push_back(command->get_name());
    const bool wants_command = !known.empty();
    for (const CLI::Option *option : app.get_options()) {
        if (option->nonpositional())
            known.push_back(option->get_name());
    }
    for (const std::string &word : app.remaining()) {
        const std::string name = word.substr(0, word.find('='));
        const bool is_option = name.starts_with('-') && name != "-" && name != "--";
        if (is_option || wants_command)
            throw Error("there is no {} {}; the nearest is {}", is_option ? "option" : "command",
                        excerpt(name), nearest(name, known));
    }
}

Status run(Words arguments) {
    const std::vector<Command> commands = all_commands();
    CLI::App app("", "latmet");
    declare(app, commands);
    if (arguments.empty()) {
        fputs(help_for(commands).c_str(), stderr);
        return bad_input;
    }
    // CLI11 takes the arguments in reverse order. "latmet help X" becomes "latmet X --help".
    std::reverse(arguments.begin(), arguments.end());
    if (arguments.back() == "help") {
        arguments.pop_back();
        arguments.insert(arguments.begin(), "--help");
    }
    const auto chosen = [&] {
        return std::ranges::find_if(
            commands, [&](const Command &command) { return app.got_subcommand(command.name); });
    };
    try {
        app.parse(arguments);
    } catch (const CLI::CallForVersion &version) {
        print(std::string(version.what()) + '\n');
        return success;
    } catch (const CLI::ParseError &error) {
        const bool wants_help = dynamic_cast<const CLI::CallForHelp *>(&error) != nullptr;
        const auto command = chosen();
        if (command == commands.end()) {
            refuse_misspelling(app);
            if (!wants_help)
                throw Error("{}; see latmet --help", error.what());
        } else if (!wants_help) {
            refuse_misspelling(*app.get_subcommand(command->name));
            throw Error("{}; see latmet {} --help", error.what(), command->name);
        }
        print(command == commands.end() ? help_for(commands) : help_for(*command));
        return success;
    }
    return chosen()->run();
}

} // namespace

int run_command_line(const Words &arguments) {
    try {
        return run(arguments);
    } catch (const std::bad_alloc &) {
        fputs("latmet: out of memory\n", stderr);
    } catch (const std::exception &error) {
        fprintf(stderr, "latmet: %s\n", printable(error.what()).c_str());
    }
    return bad_input;
}

} // namespace latmet::tool
