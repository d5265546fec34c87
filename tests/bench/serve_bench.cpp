// latmet serve's scrape routes: what other clients add to a scrape, and memory over many scrapes.
#include "figures.hpp"
#include "live/clients.hpp"
#include "scratch.hpp"

#include <latmet/latmet.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <list>
#include <random>
#include <sys/wait.h>
#include <thread>

namespace {

using namespace std::chrono_literals;

constexpr const char *gzip = "Accept-Encoding: gzip\r\n";
constexpr const char *protobuf = "Accept: application/vnd.google.protobuf;"
                                 "proto=io.prometheus.client.MetricFamily;encoding=delimited\r\n"
                                 "Accept-Encoding: gzip\r\n";

// Runs `work`, which never returns, and gives it the pipe on which to say that it is ready.
class Child {
public:
    template <class Work>
    explicit Child(Work work) {
        int ends[2];
        if (pipe(ends) != 0 || (pid = fork()) < 0)
            throw std::runtime_error("cannot start a process");
        if (pid == 0)
            work(ends[1]);
        close(ends[1]);
        char line[200];
        said.assign(line,
                    static_cast<size_t>(std::max<ssize_t>(0, read(ends[0], line, sizeof line))));
        close(ends[0]);
    }
    Child(const Child &) = delete;
    ~Child() {
        kill(pid, SIGKILL);
        waitpid(pid, nullptr, 0);
    }

    pid_t pid = -1;
    std::string said;
};

// It publishes once, so that the machine is left to the server.
[[noreturn]] void be_daemon(const std::string &name, unsigned rows, unsigned calls, int ready) {
    latmet_configure(("log=none; memory=1G; history=off; period=1h; name=" + name +
                      "; publish=" + (std::filesystem::current_path() / "published").native())
                         .c_str());
    std::mt19937_64 random(1);
    std::lognormal_distribution<double> spread(11, 1);
    for (unsigned row = 0; row < rows; row++) {
        const std::string path =
            std::to_string(row / 100).append("_request/step_") + std::to_string(row % 100);
        for (unsigned call = 0; call < calls; call++)
            latmet_record(latmet_get_site(path.c_str()), static_cast<uint64_t>(spread(random)));
    }
    latmet_flush();
    close(ready);
    for (;;)
        pause();
}

class Scene {
public:
    Scene(unsigned daemons, unsigned rows, unsigned calls) {
        std::filesystem::remove_all("published");
        for (unsigned i = 0; i < daemons; i++)
            children_.emplace_back([&](int ready) {
                be_daemon(std::to_string(i).append("_daemon"), rows, calls, ready);
            });
        const Child &server = children_.emplace_back([](int ready) {
            dup2(ready, STDOUT_FILENO);
            execl(LATMET_TOOL, "latmet", "serve", "--listen", "0", "./published", nullptr);
            _exit(127);
        });
        port = std::stoi(server.said.substr(server.said.rfind(':') + 1));
        const std::string text = test::Client(port).get("/metrics/services");
        size_t found = 0;
        for (size_t place = 0;
             (place = text.find("\nlatmet_open_calls{", place + 1)) != std::string::npos;)
            found++;
        if (found != size_t{daemons} * rows)
            throw std::runtime_error("the server does not have every row");
    }

    double scrape_ms(const char *path, const char *headers) const {
        const auto began = std::chrono::steady_clock::now();
        if (!test::Client(port).get(path, headers).starts_with("HTTP/1.1 200"))
            throw std::runtime_error("a scrape failed");
        return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - began)
            .count();
    }

    double peak_mb() const {
        std::ifstream status("/proc/" + std::to_string(children_.back().pid) + "/status");
        for (std::string word; status >> word && word != "VmHWM:";)
            ;
        double kib = HUGE_VAL;
        status >> kib;
        return kib * 1024 / 1e6;
    }

    int port = 0;

private:
    std::list<Child> children_;
};

void measure_other_clients(const char *kind, bool dribble) {
    const Scene scene(1, 200, 1000);
    const auto median_ms = [&] {
        std::vector<double> times(41);
        for (double &time : times) {
            std::this_thread::sleep_for(30ms);
            time = scene.scrape_ms("/metrics/services", gzip);
        }
        std::sort(times.begin(), times.end());
        return times[times.size() / 2];
    };
    const double alone = median_ms();
    std::list<test::Client> others;
    for (int i = 0; i < 200; i++)
        others.emplace_back(scene.port).say(dribble ? "GET /" : "");
    const std::jthread dribbler([&](const std::stop_token &stop) {
        for (; dribble && !stop.stop_requested(); std::this_thread::sleep_for(1s)) {
            for (const test::Client &client : others)
                client.say("x");
        }
    });
    const double among = median_ms();
    bench::print_title(std::string("A scrape of 200 rows among 200 ") + kind + " connections");
    bench::report("over one alone", among / alone);
    bench::report("less one alone", among - alone, "ms");
}

void measure_memory(const std::string &what, const Scene &scene) {
    const auto peak_after = [&](int rounds) {
        for (int i = 0; i < rounds; i++) {
            scene.scrape_ms("/", gzip);
            scene.scrape_ms("/metrics", gzip);
            scene.scrape_ms("/metrics/services", gzip);
            scene.scrape_ms("/metrics/services", protobuf);
        }
        return scene.peak_mb();
    };
    const double early = peak_after(2);
    const double late = peak_after(6);
    bench::print_title("Scrapes and a page of " + what);
    bench::report("peak memory", late, "MB");
    bench::report("after eight rounds, over that after two", late / early);
}

} // namespace

int main() {
    return run_in_scratch_directory([] {
        measure_other_clients("idle", false);
        measure_other_clients("dribbling", true);
        measure_memory("10,000 rows", Scene(1, 10000, 100));
        measure_memory("200 daemons of 200 rows", Scene(200, 200, 1000));
    });
}
