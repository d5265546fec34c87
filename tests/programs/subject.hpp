// Runs the test program subject.c, and runs commands in their own namespaces.
#pragma once

#include "support/files.hpp"
#include "support/process.hpp"
#include "support/runner.hpp"

#include <unistd.h>

namespace test {

// `contrib/dev platforms` builds the programs for other C libraries, in trees of the same shape.
inline const char *const other_platform = getenv("LATMET_TEST_PLATFORM_ROOT");
inline const std::string programs_root = other_platform != nullptr ? other_platform : BUILD_ROOT;
inline const std::string subject_path = programs_root + "/tests/programs/subject";

inline bool is_on_musl() {
    return output_of({subject_path, "libc"}) == "musl\n";
}

inline Command subject(const std::string &scene, const std::string &settings) {
    return {"env", "LATMET=" + settings, subject_path, scene};
}

// Returns a prefix that runs a command in the new namespaces that `flags` name. Skips the test if
// they cannot be made.
inline Command unshared(const Command &flags) {
    require_program("unshare");
    Command command = {"unshare"};
    if (geteuid() != 0)
        command.emplace_back("--map-root-user");
    command.insert(command.end(), flags.begin(), flags.end());
    Command trial = command;
    trial.emplace_back("true");
    if (run(trial).status != 0)
        skip("this user cannot make namespaces");
    return command;
}

inline Command operator+(Command start, const Command &rest) {
    start.insert(start.end(), rest.begin(), rest.end());
    return start;
}

// Runs a shell script in its own mount namespace. The script gets the test program as $subject, and
// a function `until_true COMMAND` that waits for COMMAND to succeed.
inline std::string output_with_private_mounts(const std::string &script) {
    const std::string prelude = R"(set -e; subject=$0
        until_true() { for _ in $(seq 2000); do "$@" && return; sleep 0.01; done; echo "never: $*"; false; }
    )";
    return output_of(unshared({"--mount"}) + Command{"bash", "-c", prelude + script, subject_path});
}

inline size_t count_in(const std::string &text, const std::string &part) {
    size_t count = 0;
    for (size_t place = text.find(part); place != std::string::npos;
         place = text.find(part, place + 1))
        count++;
    return count;
}

} // namespace test
