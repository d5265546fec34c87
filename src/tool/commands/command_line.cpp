// The only file that includes CLI11, which is slow to compile.
#include "tool/base/error.hpp"
#include "tool/base/output.hpp"
#include "tool/base/text.hpp"
#include "tool/commands/commands.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

namespace latmet::tool {
namespace {

using Words = std::vector<std::string>;

// --help fits 80 columns. CLI11 indents the lines of a description, but does not break them.
constexpr size_t term_width = 26;
constexpr size_t text_width = 79 - term_width;

void declare(CLI::App &app, const Option &option) {
    const std::string help = wrapped(option.help, text_width);
    if (bool *const *flag = std::get_if<bool *>(&option.target)) {
        app.add_flag(option.names, **flag, help)->disable_flag_override();
        return;
    }
    Words *const *list = std::get_if<Words *>(&option.target);
    // Not as a vector, in which CLI11 would split a glob such as "[a,b]".
    const CLI::callback_t store = [&option, list](const Words &values) {
        if (list != nullptr)
            **list = values;
        else
            *std::get<std::string *>(option.target) = values.back();
        return true;
    };
    CLI::Option *added = app.add_option(option.names, store, help);
    added->required(option.required)->take_all()->type_name(option.value_name);
    added->check(
        [](const std::string &value) { return value.empty() ? "the value is empty" : ""; });
    if (!option.choices.empty())
        added->check(CLI::IsMember(option.choices))
            ->option_text(CLI::detail::join(option.choices, "|"));
    if (list != nullptr && option.is_operand())
        added->expected(1, -1);
    added->allow_extra_args(list != nullptr && (option.is_operand() || option.takes_several));
}

void declare(CLI::App &app, const std::vector<Command> &commands) {
    app.get_formatter()->column_width(term_width);
    app.get_formatter()->label("SUBCOMMAND", "COMMAND");
    app.set_version_flag("--version", "latmet " LATMET_TOOL_VERSION);
    app.require_subcommand(1);
    app.footer("A target is a snapshot file or a recording (- for standard input), a pid, a\n"
               "daemon's name or a publish directory. The exit status is 0, 1 for a failed\n"
               "check, or 2 for bad usage or input.\n\n"
               "Example:\n  latmet report --sort p99 exampled\n\n"
               "See latmet COMMAND --help, and latmet(1).");
    for (const Command &command : commands) {
        CLI::App *added = app.add_subcommand(command.name, wrapped(command.summary, text_width));
        added->group("Commands");
        added->footer("Examples:\n  " + CLI::detail::join(command.examples, "\n  "));
        for (const Option &option : command.options)
            declare(*added, option);
    }
}

// CLI11 has no suggestions, and would name a missing operand before a misspelt word.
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
    CLI::App app("Read the latency statistics of programs that use the latmet library.", "latmet");
    declare(app, commands);
    if (arguments.empty()) {
        fputs(app.help().c_str(), stderr);
        return bad_input;
    }
    std::reverse(arguments.begin(), arguments.end());
    if (arguments.back() == "help") {
        arguments.pop_back();
        arguments.insert(arguments.begin(), "--help");
    }
    try {
        app.parse(arguments);
    } catch (const CLI::ParseError &error) {
        const std::vector<CLI::App *> chosen = app.get_subcommands();
        std::ostringstream help;
        if (chosen.empty())
            refuse_misspelling(app);
        if (app.exit(error, help, help) == 0) {
            print(help.str());
            return success;
        }
        if (chosen.empty())
            throw Error("{}; see latmet --help", error.what());
        refuse_misspelling(*chosen[0]);
        throw Error("{}; see latmet {} --help", error.what(), chosen[0]->get_name());
    }
    return std::find_if(commands.begin(), commands.end(),
                        [&](const Command &command) { return app.got_subcommand(command.name); })
        ->run();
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
