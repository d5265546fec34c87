// What the setting `stack` costs.
#include "measure.hpp"

#include <atomic>
#include <cstring>
#include <ctime>
#include <fstream>
#include <thread>
#include <unistd.h>

namespace bench {
namespace {

void require(bool condition, const char *failure) {
    if (condition)
        return;
    fprintf(stderr, "%s\n", failure);
    _exit(EXIT_FAILURE);
}

double percent_of_a_core_for(unsigned seconds) {
    const clock_t before = clock();
    sleep(seconds);
    return 100.0 * static_cast<double>(clock() - before) / CLOCKS_PER_SEC / seconds;
}

double anonymous_mib() {
    std::ifstream status("/proc/self/status");
    double kib = 0;
    for (std::string word; status >> word && word != "RssAnon:";)
        continue;
    status >> kib;
    return kib / 1024;
}

// `stack` changes the whole process, so the two cannot take turns. Each is measured against the
// clock instead.
void ordinary_calls() {
    const std::vector<Kind> kinds = main_kinds();
    std::vector<double> without;
    without.reserve(kinds.size());
    for (const Kind &kind : kinds)
        without.push_back(compare(kind.work, two_clock_reads, 1).value);
    require(latmet_configure("stack=all") == 0, "stack=all is refused");
    for (size_t i = 0; i < kinds.size(); i++)
        report(kinds[i].name, compare(kinds[i].work, two_clock_reads, 1).value / without[i]);
}

void idle_daemon() {
    { LATMET_SCOPE("request"); }
    sleep(1);
    report("CPU", percent_of_a_core_for(8), "% of a core");
}

std::atomic<int> stacks_logged;
std::atomic<bool> is_culprit_first;

void note_stack(int /*priority*/, const char *line, void * /*nothing*/) {
    if (strstr(line, " stack=\"") != nullptr && stacks_logged++ == 0)
        is_culprit_first = strstr(line, "running in culprit") != nullptr;
}

// The culprit's call is the youngest, so that only its lock can put it first.
void stuck_threads() {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static std::atomic<int> waiting;
    latmet_set_logger(note_stack, nullptr);
    pthread_mutex_lock(&mutex);
    for (int i = 0; i < 1000; i++) {
        std::thread([] {
            LATMET_SCOPE("request");
            waiting++;
            pthread_mutex_lock(&mutex);
        }).detach();
    }
    while (waiting < 1000)
        usleep(1000);
    LATMET_SCOPE("culprit");
    usleep(300000);
    // The monitor starts only now, so the figures include its own observations and tables.
    const double before_mib = anonymous_mib();
    require(latmet_configure("stack=all; stuck=250ms") == 0, "stack=all is refused");
    report("CPU in the first 4 s", percent_of_a_core_for(4), "% of a core");
    report("CPU after that", percent_of_a_core_for(4), "% of a core");
    report("anonymous memory", anonymous_mib() - before_mib, "MiB");
    require(stacks_logged > 0, "no line has a stack; is libdw installed?");
    require(is_culprit_first, "the culprit's stack did not come first");
}

std::atomic<int> stall_lines;
std::atomic<int> unexplained_stalls;

void note_stall(int /*priority*/, const char *line, void * /*nothing*/) {
    if (strstr(line, "processing time from stall") == nullptr)
        return;
    const auto has = [line](const char *pair) { return strstr(line, pair) != nullptr; };
    unexplained_stalls += has(" syscall=futex") && has(" holder=") && has(" stack=\"") ? 0 : 1;
    stall_lines++;
}

// The pauses between stalls vary, so that stalls begin at every phase of the monitor's
// observations.
void short_stalls() {
    constexpr int stalls = 80; // the process may write only 100 lines in 10 s
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    latmet_set_logger(note_stall, nullptr);
    for (unsigned i = 0; i < stalls; i++) {
        pthread_mutex_lock(&mutex);
        std::atomic<bool> has_begun{false};
        std::thread waiter([&] {
            LATMET_SCOPE("stall");
            has_begun = true;
            pthread_mutex_lock(&mutex);
            pthread_mutex_unlock(&mutex);
        });
        while (!has_begun)
            usleep(100);
        usleep(75000);
        pthread_mutex_unlock(&mutex);
        waiter.join();
        usleep(i * 7919 % 25000);
    }
    usleep(300000);
    require(stall_lines == stalls, "a stall has no slow line");
    report("without their wait, holder or stack", 100.0 * unexplained_stalls / stalls, "%");
}

} // namespace

void measure_stacks() {
    play("stack=all, over the same without", "limit=250ms", ordinary_calls);
    play_later("Stalls of 75 ms with a limit of 50 ms",
               "log=stderr; stack=on; limit=50ms; burst=1000", short_stalls);
    play_later("An idle daemon with stack=all", "stack=all; limit=250ms", idle_daemon);
    play_later("Stacks of 1,000 stuck threads", "log=stderr; limit=250ms", stuck_threads);
}

} // namespace bench
