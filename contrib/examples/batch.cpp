// Finds the commonest word of each file, in parallel. At exit, latmet reports where the time went
// and which files were slowest in each phase.
//
//   batch FILE...
#include <latmet/latmet.hpp>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <iostream>
#include <map>
#include <sstream>
#include <stdexcept>
#include <thread>
#include <vector>

namespace {

std::string load(const std::string &path) {
    LATMET_SCOPE("load");
    latmet::scope_label(path);
    std::ifstream file(path);
    if (!file)
        throw std::runtime_error("cannot be read");
    std::ostringstream content;
    content << file.rdbuf();
    return content.str();
}

std::string commonest_word(const std::string &path, const std::string &content) {
    LATMET_SCOPE_LIMIT("count", std::chrono::milliseconds(500));
    latmet::scope_label(path);
    std::map<std::string, int> counts;
    std::istringstream words(content);
    for (std::string word; words >> word;)
        counts[word]++;
    LATMET_COUNT("bytes", content.size());
    const auto most = std::max_element(counts.begin(), counts.end(),
                                       [](auto &a, auto &b) { return a.second < b.second; });
    return most != counts.end() ? most->first : "";
}

struct Job {
    std::string path;
    latmet::Span queued; // begun on the main thread, and ended on a worker
    std::string result;
    bool failed = false;
};

void work_on(Job &job) {
    job.queued.end();
    LATMET_SCOPE("file");
    latmet::scope_label(job.path);
    try {
        job.result = commonest_word(job.path, load(job.path));
    } catch (const std::exception &error) {
        job.result = error.what();
        job.failed = true;
    }
}

} // namespace

int main(int argc, char **argv) {
    // These are defaults. A user can override them, as with LATMET=report=times.json.
    latmet_configure("report=-; slowest=3; log=stderr");

    std::vector<Job> jobs;
    for (int i = 1; i < argc; i++)
        jobs.push_back({argv[i], latmet::Span(LATMET_SITE("queued")), "", false});

    std::atomic<size_t> next{0};
    std::vector<std::thread> workers(std::max(2U, std::thread::hardware_concurrency()));
    for (std::thread &worker : workers) {
        worker = std::thread([&] {
            for (size_t index; (index = next++) < jobs.size();)
                work_on(jobs[index]);
        });
    }
    for (std::thread &worker : workers)
        worker.join();

    int status = 0;
    for (const Job &job : jobs) {
        (job.failed ? std::cerr : std::cout) << job.path << ": " << job.result << '\n';
        status = job.failed ? 1 : status;
    }
    return status;
}
