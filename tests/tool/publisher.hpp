// A real daemon that publishes, for the tests of targets, record and set.
#pragma once

#include "tool/fixture.hpp"

namespace test {

// Runs subject.cpp, which publishes to "pub" in the test's directory.
class Publisher : public Process {
public:
    // Returns once every process has published its calls.
    explicit Publisher(const std::string &name = "exampled", unsigned workers = 0);

    // "pub/PID"
    std::string target() const { return target_; }
    // The path of the published file whose name has that ending.
    std::string file(const std::string &ending) const;

private:
    std::string target_;
    std::string stem_;
};

// For a script: waits until a command succeeds, as in `await latmet report exampled`.
constexpr const char *await_function = "await() { n=0; until \"$@\" >/dev/null 2>&1; do [ $((n += "
                                       "1)) -lt 999 ]; sleep 0.02; done; }\n";

} // namespace test
