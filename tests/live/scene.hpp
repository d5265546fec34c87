// Daemons, servers and recordings for the tests of the live views.
#pragma once

#include "support/pattern.hpp"
#include "support/process.hpp"
#include "tool/model/snapshot.hpp"

namespace test {

// Returns the response's body. Any status but success fails the test.
std::string fetch(const std::string &url, const Command &curl_options = {});

// The lines between the heading and the table, which report and top must agree on.
std::string alarms_in(const std::string &snapshots);

// Where the daemons below publish, inside the scratch directory.
std::string publish_directory();

// Each constructor returns once the daemon has published.
struct Daemon : Process {
    // known_daemon.c with those arguments, under that name.
    Daemon(const std::string &name, const Command &calls);
    // The example daemon, on ./socket, with these settings added.
    explicit Daemon(const std::string &settings);

protected:
    Daemon(const std::string &settings, const std::string &program, const Command &arguments);

private:
    void await_snapshot() const;
};

// convoy_daemon.c, in which a call is stuck after 300 ms.
struct ConvoyDaemon : Daemon {
    explicit ConvoyDaemon(const std::string &name, const std::string &settings = "");
};

// `latmet serve` over the publish directory, on a free port of loopback.
struct Server : Process {
    Server();

    std::string address; // HOST:PORT
    std::string url;     // with no slash at the end
};

// Makes up the snapshots of one run. The run begins `start_sec` after 10:00 UTC.
class FakeRun {
public:
    FakeRun(const std::string &name, uint64_t pid, int64_t start_sec = 0);

    // Adds calls. `inner_ns` of each is spent in nested calls, and so is not self time.
    FakeRun &calls(const std::string &path, uint64_t count, uint64_t ns, uint64_t inner_ns = 0);
    latmet::tool::OpenCall &stuck(const std::string &path, uint64_t thread, uint64_t age_ns,
                                  const std::string &label = "");
    // Adds a slow call of 900 ms that begins now. It has a cause, steps, and a slow request/render
    // inside it.
    void add_slow_request();
    // Adds a stuck `reload` that reads from a peer, and 30 calls behind it with two stacks.
    void add_convoy_with_stacks();
    // Lets time pass, and returns a snapshot as one line of JSON.
    std::string after(int64_t seconds);

    latmet::tool::Snapshot snapshot;
};

} // namespace test
