// What a target that is no file means: where to look, and for which name or pid.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace latmet::tool {

struct Search {
    std::vector<std::string> directories;
    std::string wanted; // empty for all

    explicit Search(const std::string &target);

    bool wants_name(std::string_view encoded) const;
};

// NAME.PID.UID.RUN
struct Stem {
    std::string name; // encoded
    uint64_t pid = 0;
    uint32_t uid = 0;
    std::string run;

    static std::optional<Stem> parse(std::string_view stem);
};

std::string decoded_name(std::string_view encoded);

bool is_number(std::string_view text);
bool is_directory(const std::string &path);

// Gives a negative errno for what someone else has put in the place of a default directory.
int open_run_directory(const std::string &path);

} // namespace latmet::tool
