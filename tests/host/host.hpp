// Helpers that act as a host daemon does: forking, starting threads, logging and using timers.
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

// Runs `work` in a fork child. The child calls _exit(0) if `work` returns, and dies of SIGALRM if
// it hangs.
pid_t start_child(const Work &work);
inline int status_of_child(const Work &work) {
    return wait_for_child(start_child(work));
}

// Threads that each run `work` once. The destructor joins them.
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

// Threads that repeat `step` until the destructor. The constructor waits for each one's first step.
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
// The number of rounds to run: fewer under a sanitizer, Valgrind or an emulator, which are slow.
inline int rounds(int natively) {
    return is_instrumented() ? natively / 20 : natively;
}

// Makes one call in each of `timer_rows`, and adds 1 to the counter "counter".
void use_every_timer();
inline constexpr const char *timer_rows[] = {"scope",   "scope/inner", "span",
                                             "classic", "recorded",    "use_every_timer"};
void expect_every_timer_used(uint64_t times);
// The calls in all rows, including `(other)`.
uint64_t calls_in(const Snapshot &snapshot);

// Records a call that logs a warning, unless the rate limit suppresses it.
inline void make_slow_call(const char *name = "slow") {
    LATMET_RECORD(name, 5 * sec);
}

// `work` becomes the logger, and lasts as long as the process.
void set_logger(std::function<void(const char *line)> work);
// Sets a logger that never returns, and makes a thread call it.
void block_the_sink();

// Exports a snapshot and discards it. Returns 0 or a negative errno.
int take_snapshot(latmet_format format = LATMET_JSON);

size_t thread_count();
// Skips the test under a sanitizer, Valgrind or qemu-user. `because` says what that tool does.
void skip_if_instrumented(const std::string &because);
void skip_unless_child_can_start_threads();

// Gives the process an empty /dev of its own, or skips the test. Call it before any thread starts.
void use_private_dev();
// Calls use_private_dev, binds /dev/log there, and returns the socket.
int listen_to_syslog();

} // namespace test
