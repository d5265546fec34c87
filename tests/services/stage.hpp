// Runs actor.cpp, and reads the services in the directory "pub".
#pragma once

#include "tool/fixture.hpp"
#include "tool/input/services.hpp"

#include <unistd.h>

namespace test {

inline const std::string actor_path = BUILD_ROOT "/tests/services/actor";
inline const std::string service_directory = "pub/actor." + std::to_string(geteuid()) + ".service";

// It ticks by hand, unless `settings` say otherwise.
Command actor(const std::string &script, const std::string &settings = "");
// Until it ends, however it does. Gives what it logged.
std::string act(const std::string &script, const std::string &settings = "");

inline const std::string ticking = "monitor=on; period=10ms";

// Skips the test unless it can change its user.
void require_root();

void await_file(const std::string &name);

// Fails the test unless there is just one.
latmet::tool::Service the_service();
// Of the row "call"; 0 with no service.
uint64_t total_calls();
// As `latmet list` gives them, sorted, with spaces between them.
std::string states(const std::string &target = "pub");

// Of the service, with this ending.
std::vector<std::string> service_files(const std::string &ending);

// Decodes a shard, a checkpoint or a history point, and writes it back if `change` has changed it.
void change_figures(
    const std::string &path,
    const std::function<void(latmet::service::Figures &, latmet::Allocator)> &change);

} // namespace test
