// The only file that includes CLI11, which is slow to compile.
#include "tool/base/error.hpp"
#include "tool/base/output.hpp"
#include "tool/base/text.hpp"
#include "tool/commands/help.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

namespace latmet::tool {
namespace {

using Words = std::vector<std::string>;

void declare(CLI::App &app, const Option &option) {
    if (bool *const *flag = std::get_if<bool *>(&option.target)) {
        app.add_flag_callback(option.names, [flag] { **flag = true; })->disable_flag_override();
        return;
    }
    const auto store = [&option](const Words &values) {
        for (const std::string &value : values) {
            if (value.empty())
                throw Error("{}: the value is empty", option.names);
            if (!option.choices.empty() &&
                std::count(option.choices.begin(), option.choices.end(), value) == 0)
                throw Error("{}: {} is not one of {}", option.names, excerpt(value),
                            CLI::detail::join(option.choices, ", "));
        }
        if (Words *const *list = std::get_if<Words *>(&option.target))
            **list = values;
        else
            *std::get<std::string *>(option.target) = values.back();
        return true;
    };
    CLI::Option *added = app.add_option(option.names, CLI::callback_t(store));
    added->required(option.required)->take_all()->type_name("value");
    if (option.is_operand() && std::holds_alternative<Words *>(option.target))
        added->expected(1, -1)->allow_extra_args();
}

[[noreturn]] void refuse_extra(const Command &command, const std::string &word) {
    if (!word.starts_with('-') || word == "-")
        throw Error("{} is one argument too many; see latmet {} --help", excerpt(word),
                    command.name);
    Words known{"--help"};
    for (const Option &option : command.options) {
        if (!option.is_operand())
            known.push_back(option.names.substr(option.names.find("--")));
    }
    const std::string name = word.substr(0, word.find('='));
    throw Error("{} has no option {}; the nearest is {}", command.name, excerpt(name),
                nearest(name, known));
}

Status run(const Command &command, Words arguments) {
    CLI::App app;
    for (const Option &option : command.options)
        declare(app, option);
    std::reverse(arguments.begin(), arguments.end());
    try {
        app.parse(arguments);
    } catch (const CLI::CallForHelp &) {
        print(help_of(command));
        return success;
    } catch (const CLI::ParseError &error) {
        for (const std::string &word : app.remaining()) {
            if (word != "--")
                refuse_extra(command, word);
        }
        throw Error("{}; see latmet {} --help", error.what(), command.name);
    }
    return command.run();
}

Status dispatch(const Words &arguments) {
    const std::vector<Command> commands = all_commands();
    if (arguments.empty()) {
        fputs(help_of(commands).c_str(), stderr);
        return bad_input;
    }
    const std::string &word = arguments[0];
    if (word == "help" && arguments.size() > 1)
        return dispatch({arguments[1], "--help"});
    if (word == "--help" || word == "-h" || word == "help" || word == "--version") {
        print(word == "--version" ? "latmet " LATMET_TOOL_VERSION "\n" : help_of(commands));
        return success;
    }
    Words names;
    for (const Command &command : commands) {
        if (command.name == word)
            return run(command, Words(arguments.begin() + 1, arguments.end()));
        names.push_back(command.name);
    }
    throw Error("there is no command {}; the nearest is {}; see latmet --help", excerpt(word),
                nearest(word, names));
}

} // namespace

int run_command_line(const Words &arguments) {
    try {
        return dispatch(arguments);
    } catch (const std::bad_alloc &) {
        fputs("latmet: out of memory\n", stderr);
    } catch (const std::exception &error) {
        fprintf(stderr, "latmet: %s\n", printable(error.what()).c_str());
    }
    return bad_input;
}

} // namespace latmet::tool
