#include "host/host.hpp"

#include <cerrno>
#include <sched.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <thread>

namespace test {

pid_t start_child(const Work &work) {
    const pid_t child = fork();
    if (child < 0)
        ck_abort_msg("cannot fork: %s", strerror(errno));
    if (child > 0)
        return child;
    // Check's SIGALRM handler would kill the whole test, not just this child.
    signal(SIGALRM, SIG_DFL);
    alarm(40);
    work();
    _exit(EXIT_SUCCESS);
}

Threads::Threads(int count, Work work, size_t stack_size)
    : work_(std::move(work)), handles_(static_cast<size_t>(count)) {
    const auto run = [](void *shared) -> void * {
        (*static_cast<Work *>(shared))();
        return nullptr;
    };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    const auto least_stack_size = static_cast<size_t>(PTHREAD_STACK_MIN);
    pthread_attr_setstacksize(&attributes, std::max(stack_size, least_stack_size));
    for (pthread_t &handle : handles_) {
        if (const int error = pthread_create(&handle, &attributes, run, &work_))
            ck_abort_msg("cannot start a thread: %s", strerror(error));
    }
    pthread_attr_destroy(&attributes);
}

Threads::~Threads() {
    for (const pthread_t handle : handles_)
        pthread_join(handle, nullptr);
}

Repeaters::Repeaters(int count, const Work &step)
    : threads_(count, [this, step] {
          step();
          started_++;
          // The pauses let the test's own thread get on, even on one CPU.
          for (unsigned round = 1; running_; round++) {
              step();
              if (round % 16 == 0)
                  usleep(100);
          }
      }) {
    ck_assert(eventually([&] { return started_ == count; }));
}

void wait_for(const std::atomic<bool> &flag) {
    while (!flag)
        usleep(1000);
}

void sleep_for_good() {
    for (;;)
        pause();
}

void use_every_timer() {
    DECL_LATENCY_TIMER;
    DEF_TIMERS;
    START_TIMER;
    START_LATENCY_TIMER();
    latmet_span span = LATMET_BEGIN("span");
    latmet_span_label(&span, "item");
    {
        LATMET_SCOPE("scope");
        latmet_scope_label("item");
        LATMET_SCOPE("inner");
    }
    latmet_end(&span);
    LATMET_RECORD("recorded", ms);
    LATMET_COUNT("counter", 1);
    END_LATENCY_TIMER(timespec_t{3600, 0});
    END_TIMER2("classic");
}

void expect_every_timer_used(uint64_t times) {
    const Snapshot snapshot;
    for (const char *row : timer_rows) {
        ck_assert_uint_eq(snapshot.totals(row).count, times);
        ck_assert_uint_eq(snapshot.timer(row).open_count, 0);
    }
    ck_assert_uint_eq(snapshot.counter("counter"), times);
    ck_assert_uint_eq(snapshot.health.misuse, 0);
}

uint64_t calls_in(const Snapshot &snapshot) {
    uint64_t calls = 0;
    for (const latmet::stats::Timer &timer : snapshot.timers)
        calls += timer.totals.count;
    return calls;
}

void set_logger(std::function<void(const char *line)> work) {
    using Logger = decltype(work);
    static Logger *volatile kept;
    kept = new Logger(std::move(work));
    const auto call = [](int, const char *line, void *logger) {
        (*static_cast<Logger *>(logger))(line);
    };
    ck_assert_int_eq(latmet_set_logger(call, kept), 0);
}

void block_the_sink() {
    static std::atomic<bool> entered;
    set_logger([](const char *) {
        entered = true;
        sleep_for_good();
    });
    std::thread([] { make_slow_call("blocker"); }).detach();
    wait_for(entered);
}

int take_snapshot(latmet_format format) {
    return latmet_write_callback([](const char *, size_t, void *) { return 0; }, nullptr, format);
}

size_t thread_count() {
    return files_in("/proc/self/task").size();
}

void skip_if_instrumented(const std::string &because) {
    if (is_instrumented())
        skip("a sanitizer, Valgrind or qemu-user " + because);
}

void skip_unless_child_can_start_threads() {
    if (!child_of_threads_can_start_threads())
        skip("under a sanitizer or qemu-user, the child of a threaded fork cannot start a thread");
}

void use_private_dev() {
    const std::string user = "0 " + std::to_string(geteuid()) + " 1";
    const std::string group = "0 " + std::to_string(getegid()) + " 1";
    if (unshare(CLONE_NEWNS) != 0) {
        if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0 || access("/proc/self/uid_map", W_OK) != 0)
            skip(std::string("no private mount namespace: ") + strerror(errno));
        write_file("/proc/self/setgroups", "deny");
        write_file("/proc/self/uid_map", user);
        write_file("/proc/self/gid_map", group);
    }
    if (mount("none", "/", "none", MS_REC | MS_PRIVATE, nullptr) != 0 ||
        mount("none", "/dev", "tmpfs", 0, nullptr) != 0)
        skip(std::string("cannot mount a private /dev: ") + strerror(errno));
}

int listen_to_syslog() {
    use_private_dev();
    const int listener = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    const sockaddr_un address{AF_UNIX, "/dev/log"};
    ck_assert_int_eq(bind(listener, reinterpret_cast<const sockaddr *>(&address), sizeof address),
                     0);
    return listener;
}

} // namespace test
