// What publishing costs a worker that lives 10 ms, beside what release 0.2.0 cost it.
#include "measure.hpp"

#include <algorithm>
#include <filesystem>

namespace bench {
namespace {

// The mean CPU time of a worker in µs, on the library in `folder`, or else on this build's.
double worker_cpu_us(int rows, const std::string &folder) {
    // The workers are a multiple of the compactor's batch, so that each pays its share of that.
    constexpr int workers = 32;
    std::string directory = "/dev/shm/latmet-bench-XXXXXX";
    if (mkdtemp(directory.data()) == nullptr)
        abort();
    setenv("LATMET", ("publish=" + directory).c_str(), 1);
    setenv("LD_LIBRARY_PATH", folder.c_str(), 1);
    const std::string line =
        "'" FORKING_MASTER "' " + std::to_string(rows) + " " + std::to_string(workers);
    FILE *output = popen(line.c_str(), "r");
    char text[32] = {};
    if (output == nullptr || fgets(text, sizeof text, output) == nullptr || pclose(output) != 0)
        abort();
    std::filesystem::remove_all(directory);
    return std::stod(text);
}

double median_of(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
}

void short_workers() {
    const char *setting = getenv("LATMET_BENCH_OLD_LIBRARY");
    if (setting == nullptr)
        return skip("LATMET_BENCH_OLD_LIBRARY does not name the folder of release 0.2.0's library");
    const std::string old_library = setting; // each worker changes the environment
    for (const int rows : {10, 200}) {
        std::vector<double> costs;
        std::vector<double> ratios;
        for (int round = 0; round < 5; round++) {
            const double bare = worker_cpu_us(0, "");
            costs.push_back(worker_cpu_us(rows, "") - bare);
            ratios.push_back(costs.back() / (worker_cpu_us(rows, old_library) - bare));
        }
        const std::string name = std::to_string(rows) + " rows";
        report(name, median_of(costs) / 1000, "ms of CPU");
        report(name + ", over release 0.2.0", median_of(ratios));
    }
}

} // namespace

void measure_short_workers() {
    play("What latmet adds to a worker that lives 10 ms", "", short_workers);
}

} // namespace bench
