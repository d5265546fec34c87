// The example daemon's throughput, with latmet on, switched off and compiled out.
#include "measure.hpp"

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <sys/wait.h>
#include <unistd.h>

extern "C" {
#include "unix_socket.h"
}

namespace bench {
namespace {

class Daemon {
public:
    Daemon(const std::string &program, const char *settings, const std::string &socket)
        : pid_(fork()) {
        if (pid_ == 0) {
            setenv("LATMET", settings, 1);
            execl((EXAMPLES "/" + program).c_str(), "exampled", socket.c_str(), "journal", nullptr);
            die(program.c_str());
        }
        connection_ = connect_to(socket.c_str());
    }
    Daemon(const Daemon &) = delete;
    Daemon &operator=(const Daemon &) = delete;

    ~Daemon() {
        kill(pid_, SIGTERM);
        waitpid(pid_, nullptr, 0);
    }

    Work gets() const {
        return [this](int times) {
            char reply[128];
            for (int i = 0; i < times; i++) {
                if (!send_line(connection_, "get key") ||
                    read(connection_, reply, sizeof reply) <= 0)
                    die("exampled");
            }
        };
    }

private:
    pid_t pid_;
    int connection_;
};

void throughput() {
    std::string directory = std::filesystem::temp_directory_path() / "latmet-bench-XXXXXX";
    if (mkdtemp(directory.data()) == nullptr || chdir(directory.c_str()) != 0)
        die("mkdtemp");
    // On one CPU, since the cost of waking another would hide everything else.
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(static_cast<size_t>(sched_getcpu()), &one);
    sched_setaffinity(0, sizeof one, &one);
    {
        const Daemon without("exampled-without-latmet", "", "without");
        const Daemon on("exampled", "log=none", "on");
        const Daemon off("exampled", "enabled=off", "off");
        for (const auto &[name, daemon] :
             {std::pair{"compiled out", &without}, {"switched off", &off}, {"on", &on}}) {
            const Ratio time = compare(daemon->gets(), without.gets(), 1, 500);
            report(name, {1 / time.value, time.cost_ns});
        }
    }
    std::filesystem::remove_all(directory);
}

} // namespace

void measure_daemon() {
    play("The example daemon's requests a second, over those with latmet compiled out", "",
         throughput);
}

} // namespace bench
