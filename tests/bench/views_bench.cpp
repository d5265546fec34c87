// bench-views [SECONDS]
// What latmet serve with one open page, and latmet top, cost beside real daemons with many rows.
// Each of those scenes lasts that long, 90 s by default. The last scene types in the page's filter.
#include "figures.hpp"
#include "scratch.hpp"

#include <latmet/latmet.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <fcntl.h>
#include <filesystem>
#include <fstream>
#include <pty.h>
#include <random>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

struct Scene {
    const char *title;
    unsigned daemons;
    unsigned rows;
    unsigned period_sec; // 200 daemons that published each second would need the whole machine
};

// The process is killed when this object is destroyed, or when the benchmark ends.
class Child {
public:
    template <class Work>
    explicit Child(Work work) : pid_(fork()) {
        if (pid_ < 0)
            throw std::runtime_error("cannot fork");
        if (pid_ != 0)
            return;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        work();
        _exit(127);
    }

    Child(const Child &) = delete;
    Child &operator=(const Child &) = delete;

    ~Child() {
        kill(pid_, SIGKILL);
        waitpid(pid_, nullptr, 0);
    }

    double peak_mb() const {
        std::ifstream status("/proc/" + std::to_string(pid_) + "/status");
        for (std::string line; std::getline(status, line);) {
            if (line.starts_with("VmHWM:"))
                return std::stod(line.substr(line.find(':') + 1)) * 1024 / 1e6;
        }
        throw std::runtime_error("a program has ended");
    }

    double cpu_seconds() const {
        clockid_t clock = 0;
        timespec time{};
        if (clock_getcpuclockid(pid_, &clock) != 0 || clock_gettime(clock, &time) != 0)
            throw std::runtime_error("a program has ended");
        return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
    }

private:
    pid_t pid_;
};

// Rows come in groups of 100. Each has a few calls in every period, spread over a factor of three.
[[noreturn]] void be_a_daemon(const Scene &scene, unsigned number) {
    const std::string settings = "log=none; publish=published; name=d" + std::to_string(number) +
                                 "; period=" + std::to_string(scene.period_sec) + "s";
    setenv("LATMET", settings.c_str(), 1);
    std::mt19937_64 random(number);
    std::lognormal_distribution<double> spread(0, 0.25);
    for (unsigned calls = 100;; calls = 3) {
        for (unsigned row = 0; row < scene.rows; row++) {
            const std::string path =
                std::to_string(row / 100).append("_request/step_") + std::to_string(row % 100);
            for (unsigned call = 0; call < calls; call++)
                LATMET_RECORD(path.c_str(),
                              static_cast<uint64_t>(1e4 * (1 + row) * spread(random)));
        }
        sleep(scene.period_sec);
    }
}

void be_the_server() {
    dup2(creat("address", 0600), STDOUT_FILENO);
    execl(LATMET_TOOL, "latmet", "serve", "--listen", "0", "published", nullptr);
}

std::string contents_of(const char *path) {
    std::ifstream file(path);
    return {std::istreambuf_iterator<char>(file), {}};
}

// Asks as the page does, and gives the answer unpacked.
std::string refresh(const std::string &query) {
    std::string announcement;
    for (int tries = 0; tries < 600 && !announcement.ends_with('\n'); tries++) {
        announcement = contents_of("address");
        std::this_thread::sleep_for(announcement.empty() ? 100ms : 0ms);
    }
    const size_t begin = announcement.find("http://");
    if (begin == std::string::npos)
        throw std::runtime_error("the server did not start");
    const std::string url = announcement.substr(begin, announcement.find(' ', begin) - begin);
    const std::string command =
        "curl --disable --noproxy '*' -sSf --compressed -o answer '" + url + "data?" + query + "'";
    if (system(command.c_str()) != 0)
        throw std::runtime_error("the server does not answer");
    return contents_of("answer");
}

void measure(const Scene &scene, std::chrono::seconds length) {
    bench::print_title(scene.title);
    std::filesystem::remove_all("published");
    std::filesystem::remove("address");
    std::vector<std::unique_ptr<Child>> daemons;
    for (unsigned i = 0; i < scene.daemons; i++)
        daemons.push_back(std::make_unique<Child>([&] { be_a_daemon(scene, i); }));
    std::this_thread::sleep_for(std::chrono::seconds(2 * scene.period_sec + 2));

    const Child server(be_the_server);
    int terminal = -1;
    int screen = -1;
    const winsize size{50, 160, 0, 0};
    if (openpty(&terminal, &screen, nullptr, nullptr, &size) != 0)
        throw std::runtime_error("cannot open a terminal");
    const Child top([&] {
        dup2(screen, STDIN_FILENO);
        dup2(screen, STDOUT_FILENO);
        setenv("TERM", "xterm", 1);
        execl(LATMET_TOOL, "latmet", "top", "published", nullptr);
    });
    const Child watcher([&] {
        for (char bytes[4096]; read(terminal, bytes, sizeof bytes) > 0;) {
        }
    });

    const std::string query = scene.daemons == 1 ? "service=d0&flat=true" : "";
    const Clock::time_point start = Clock::now();
    size_t largest = 0;
    double earlier_mb = 0;
    std::chrono::milliseconds pause{};
    while (Clock::now() - start < length) {
        const std::string answer = refresh(query);
        if (answer.find(scene.daemons == 1 ? R"("row_count":10100)" : R"("count":200})") ==
            std::string::npos)
            throw std::runtime_error("the page lacks some of the daemons or their rows");
        largest = std::max(largest, answer.size());
        if (Clock::now() - start < length * 2 / 3)
            earlier_mb = server.peak_mb();
        pause = std::chrono::milliseconds(std::stol(answer.substr(answer.find(':') + 1)));
        std::this_thread::sleep_for(pause);
    }
    const std::chrono::duration<double> elapsed = Clock::now() - start;
    bench::report("serve, peak memory", server.peak_mb(), "MB");
    bench::report("serve, that over its peak at two thirds", server.peak_mb() / earlier_mb);
    bench::report("serve, CPU", 100 * server.cpu_seconds() / elapsed.count(), "% of a core");
    bench::report("the largest refresh, uncompressed", static_cast<double>(largest) / 1e3, "KB");
    bench::report("top, peak memory", top.peak_mb(), "MB");
    bench::report("the page's last pause between refreshes",
                  std::chrono::duration<double>(pause).count(), "s");
    refresh(query + "&whole=true");
    bench::report("serve, peak memory once the page is paused", server.peak_mb(), "MB");
    close(terminal);
    close(screen);
}

// Types a word and erases it, and gives the slowest key's time, up to the page's new layout.
constexpr const char *typist = R"(<script type="module">
const input = document.getElementById("filter");
let slowest = 0;
for (const length of [1, 2, 3, 4, 5, 6, 7, 8, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0]) {
  document.body.offsetHeight;
  const began = performance.now();
  input.value = "COUNTER_1".slice(0, length);
  input.dispatchEvent(new Event("input"));
  document.body.offsetHeight;
  slowest = Math.max(slowest, performance.now() - began);
}
if (document.querySelector("#counters td")) document.body.textContent = `slowest=${slowest}`;
</script>)";

void measure_typing() {
    bench::print_title("Typing in the filter of 10,000 counters");
    if (system("command -v chromium >/dev/null") != 0)
        return bench::skip("it needs Chromium");
    std::filesystem::remove_all("published");
    std::filesystem::remove("address");
    const Child daemon([] {
        setenv("LATMET", "log=none; publish=published; name=d0; period=1s", 1);
        for (unsigned i = 0; i < 10000; i++)
            LATMET_COUNT(("counter_" + std::to_string(i)).c_str(), 1);
        pause();
    });
    const Child server(be_the_server);
    for (int tries = 0;
         refresh("service=d0&window=all").find(R"("count":10000})") == std::string::npos; tries++) {
        if (tries == 30)
            throw std::runtime_error("the page lacks some of the counters");
        std::this_thread::sleep_for(1s);
    }
    std::chrono::duration<double> slowest{};
    for (const char *typed : {"C", "CO", "COUNTER_1", "%D0%AF"}) {
        const Clock::time_point began = Clock::now();
        refresh(std::string("service=d0&window=all&filter=") + typed);
        slowest = std::max<decltype(slowest)>(slowest, Clock::now() - began);
    }
    bench::report("the server's answer to a key, at worst", slowest.count(), "s");

    const std::string exporting =
        std::string("'") + LATMET_TOOL + "' export --format html -o page.html published";
    if (system(exporting.c_str()) != 0)
        throw std::runtime_error("cannot export the page");
    std::ofstream("page.html", std::ios::app) << typist;
    // The browser reaches no network. It has no sandbox, which root could not use.
    const int status = system(
        "HOME=$PWD TMPDIR=$PWD chromium --headless --no-sandbox --disable-gpu "
        "--disable-dev-shm-usage "
        "--disable-background-networking --no-proxy-server '--host-resolver-rules=MAP * ~NOTFOUND' "
        "--user-data-dir=profile --window-size=1280,1000 --dump-dom page.html >typed 2>/dev/null");
    const std::string typed = contents_of("typed");
    const std::string mark = "<body>slowest=";
    if (status != 0 || typed.find(mark) == std::string::npos)
        throw std::runtime_error("the browser did not type in the page");
    bench::report("a key in an exported page, at worst",
                  std::stod(typed.substr(typed.find(mark) + mark.size())) / 1e3, "s");
}

} // namespace

int main(int argc, char **argv) {
    const std::chrono::seconds length(argc > 1 ? strtol(argv[1], nullptr, 10) : 90);
    if (length < 10s) {
        fprintf(stderr, "usage: bench-views [SECONDS], with 10 or more\n");
        return 2;
    }
    return run_in_scratch_directory([&] {
        measure({"Views of one daemon of 10,000 rows", 1, 10000, 1}, length);
        measure({"Views of 200 daemons of 200 rows", 200, 200, 5}, length);
        measure_typing();
    });
}
