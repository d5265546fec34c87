// `latmet merge`: adds snapshots, and writes their sum as one snapshot.
#include "tool/base/output.hpp"
#include "tool/commands/options.hpp"
#include "tool/model/arithmetic.hpp"

namespace latmet::tool {

Command merge_command() {
    struct Merge {
        InputOptions input;
        std::string output;
    };
    const auto merge = std::make_shared<Merge>();
    Command command{"merge",
                    "Add snapshots by path, and write one that merges again",
                    {"latmet merge -o fleet.json worker-*.json"},
                    merge->input.options(),
                    [merge] {
                        write_output(merge->output, to_json(add(merge->input.load())));
                        return success;
                    }};
    command.add({output_option(merge->output)});
    return command;
}

} // namespace latmet::tool
