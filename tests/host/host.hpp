// The things that a host daemon does, for tests that try to hurt one.
#pragma once

#include "support/build.hpp"
#include "support/files.hpp"
#include "support/library.hpp"
#include "support/process.hpp"

#include <atomic>
#include <pthread.h>
#include <unistd.h>

namespace test {

using Work = std::function<void()>;

// The child ends with _exit(0) if `work` returns, and with SIGALRM if it hangs.
pid_t start_child(const Work &work);
inline int status_of_child(const Work &work) {
    return wait_for_child(start_child(work));
}

// Each runs `work` once, and is joined when this is destroyed.
class Threads {
public:
    Threads(int count, Work work, size_t stack_size = size_t{256} * 1024);
    Threads(const Threads &) = delete;
    ~Threads();

    pthread_t first() const { return handles_.front(); }

private:
    Work work_;
    std::vector<pthread_t> handles_;
};

// Threads that repeat `step` until this is destroyed. Each has done so once by the time it is made.
class Repeaters {
public:
    Repeaters(int count, const Work &step);
    ~Repeaters() { running_ = false; }

private:
    std::atomic<bool> running_{true};
    std::atomic<int> started_{0};
    Threads threads_;
};

void wait_for(const std::atomic<bool> &flag);
[[noreturn]] void sleep_for_good();
// Fewer where a checker or an emulator makes each round slow.
inline int rounds(int natively) {
    return is_instrumented() ? natively / 20 : natively;
}

// One call in each of `timer_rows`, and one count of "counter".
void use_every_timer();
inline constexpr const char *timer_rows[] = {"scope",   "scope/inner", "span",
                                             "classic", "recorded",    "use_every_timer"};
void expect_every_timer_used(uint64_t times);
// Of all rows, `(other)` too.
uint64_t calls_in(const Snapshot &snapshot);

// Gives a warning, unless the rate limit holds it back.
inline void make_slow_call(const char *name = "slow") {
    LATMET_RECORD(name, 5 * sec);
}

// `work` becomes the logger, and lasts as long as the process.
void set_logger(std::function<void(const char *line)> work);
// Sets a logger that never returns, and makes a thread call it.
void block_the_sink();

// Exports to nowhere. Gives 0 or a negative errno.
int take_snapshot(latmet_format format = LATMET_JSON);

size_t thread_count();
// Where checkers have threads of their own, or cannot follow.
void skip_if_instrumented(const std::string &because);
void skip_unless_child_can_start_threads();

// Gives the process an empty /dev of its own, or skips the test. Call it before any thread starts.
void use_private_dev();
// With that: binds /dev/log, and gives the socket.
int listen_to_syslog();

} // namespace test
