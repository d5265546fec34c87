// To add a command, write a function that gives a Command, and list it in commands/commands.cpp.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

namespace latmet::tool {

struct Option {
    // "--flat" or "-o,--output"; with no dash, as "TARGET", it is an operand.
    std::string names;
    std::string value_name; // "COLUMN"; empty for a flag, an operand or a choice
    std::string help;
    // Where a flag, a single value or a repeated value is stored. It starts out with the default.
    std::variant<bool *, std::string *, std::vector<std::string> *> target;
    bool required = false;
    std::vector<std::string> choices = {};
    bool takes_several = false; // all the words up to the next option

    bool is_operand() const { return !names.starts_with('-'); }
};

enum Status { success = 0, check_failed = 1, bad_input = 2 };

struct Command {
    std::string name;
    std::string summary; // one line
    std::vector<std::string> examples;
    // The options point into state that `run` keeps alive.
    std::vector<Option> options;
    // Throws an Error for bad usage or input.
    std::function<Status()> run;

    void add(const std::vector<Option> &more) {
        options.insert(options.end(), more.begin(), more.end());
    }
};

} // namespace latmet::tool
