// Debian's nginx with the example module, on loopback.
#pragma once

#include "support/process.hpp"

#include <memory>
#include <string>

namespace test {

class Nginx {
public:
    struct Options {
        std::string settings = {}; // for latmet, which logs to standard error
        std::string server = {};   // the directives of the one server
        std::string http = {};
        std::string directory = "runs"; // the publish directory
        size_t workers = 1;
    };

    // Returns once nginx has started its workers.
    explicit Nginx(const Options &options);
    // Stops nginx, and fails the test if a worker has crashed.
    ~Nginx();

    int port() const { return port_; }
    const Process &master() const { return *master_; }

private:
    int port_ = 0;
    std::unique_ptr<Process> master_;
};

} // namespace test
