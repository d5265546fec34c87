// Makes each of the library's calls into libc and the kernel fail in turn. The linker's --wrap
// sends those calls here.
#include "host/host.hpp"

#include <cerrno>
#include <fcntl.h>
#include <filesystem>

#include <sys/syscall.h>

using namespace test;

namespace {

// Calls are numbered from 0, and those from first_to_fail to last_to_fail fail. Only the test's own
// thread is counted.
thread_local long calls, first_to_fail = -1, last_to_fail = -1;
thread_local int injected_error;
thread_local const char *failed_call = "";
thread_local long failed_number;

bool fails(const char *name, long number = 0) {
    if (first_to_fail < 0 || calls++ < first_to_fail || calls - 1 > last_to_fail)
        return false;
    failed_call = name;
    failed_number = number;
    errno = injected_error;
    return true;
}

} // namespace

// Every argument of these functions fits a long, except mmap's offset, which is always 0. On 32-bit
// Arm it takes two, after one of padding.
// NOLINTBEGIN(bugprone-reserved-identifier)
#define WRAP(name, failure)                                                                        \
    extern "C" long __real_##name(long, long, long, long, long, long, long, long);                 \
    extern "C" [[gnu::used]] long __wrap_##name(long a, long b, long c, long d, long e) {          \
        return fails(#name) ? (failure) : __real_##name(a, b, c, d, e, 0, 0, 0);                   \
    }

WRAP(mmap64, -1)
WRAP(munmap, -1)
WRAP(madvise, -1)
WRAP(getrusage, -1)
WRAP(getcwd, 0)
WRAP(uname, -1)
WRAP(atexit, -1)
WRAP(pthread_atfork, ENOMEM)
WRAP(pthread_create, EAGAIN)
WRAP(pthread_key_create, EAGAIN)
WRAP(pthread_setspecific, ENOMEM)

extern "C" long __real_syscall(long number, ...);
extern "C" [[gnu::used]] long __wrap_syscall(long number, long a, long b, long c, long d, long e) {
    // Two calls never fail here. Not even libc's locks work without futex, and only a seccomp
    // filter can make gettid fail.
    if (number != SYS_futex && number != SYS_gettid && fails("system call", number))
        return -1;
    return __real_syscall(number, a, b, c, d, e, 0L);
}
// NOLINTEND(bugprone-reserved-identifier)

// Returns whether any of latmet's functions returned an error.
static bool use_every_feature(int output) {
    errno = EDOM;
    bool refused = latmet_set_logger([](int, const char *, void *) {}, nullptr) != 0;
    refused |= latmet_configure("publish=runs; monitor=off; period=1h; cause=on; limit=1ns") != 0;
    for (int i = 0; i < 2; i++) {
        use_every_timer();
        latmet_tick();
    }
    latmet_stats stats{};
    stats.size = sizeof stats;
    refused |= latmet_get_stats("span", &stats) != 0;
    refused |= latmet_write(output, LATMET_TEXT) != 0;
    refused |= latmet_configure("monitor=on") != 0;
    refused |= latmet_configure("monitor=off; publish=off") != 0;
    if (errno != EDOM)
        _exit(1);
    return refused;
}

// Valgrind translates the code again in each child, which is slow, so it tries every seventh call.
static const long step = under_valgrind() ? 7 : 1;

enum { went_on = 0, nothing_failed = 3 };

static int status_after_failing(long first, long last, int error) {
    // Files left by earlier runs would change the number of calls.
    std::filesystem::remove_all("runs");
    std::filesystem::remove_all("again");
    return status_of_child([&] {
        setenv("LATMET", "log=stderr", 1);
        const int output = creat("output", 0600);
        const size_t descriptors = files_in("/proc/self/fd").size();
        first_to_fail = first;
        last_to_fail = last;
        injected_error = error;
        const bool refused = use_every_feature(output);
        first_to_fail = -1;

        const Snapshot snapshot;
        const std::string call = failed_call + (" " + std::to_string(failed_number));
        ck_assert_msg(calls_in(snapshot) == 2 * std::size(timer_rows), "lost to %s", call.c_str());
        if (calls <= first) {
            ck_assert(!refused && snapshot.health.failures == 0);
            _exit(nothing_failed);
        }
        // A run's ID has a fallback for getrandom, so that call's failure is not counted.
        ck_assert_msg(snapshot.health.failures != 0 || failed_number == SYS_getrandom,
                      "health is silent on call %ld, %s", first, call.c_str());
        if (first == last && failed_number != SYS_close)
            ck_assert_uint_eq(files_in("/proc/self/fd").size(), descriptors);

        // Once calls work again, so does publishing.
        configure("log=none; monitor=off; publish=again");
        latmet_tick();
        ck_assert_uint_eq(run_files_in("again").size(), 2);
    });
}

static void fail_each_in_turn(bool and_all_after, int error) {
    long call = -step;
    int status = went_on;
    while (status == went_on) {
        call += step;
        status = status_after_failing(call, and_all_after ? LONG_MAX : call, error);
    }
    ck_assert_msg(status == nothing_failed, "status %d after failing call %ld", status, call);
    ck_assert_int_gt(call, 50);
}

TEST(each_call_fails_in_turn_and_the_host_goes_on_and_health_tells_of_it) {
    fail_each_in_turn(false, EIO);
}

TEST(every_call_fails_from_each_one_on_and_no_timed_call_is_lost) {
    fail_each_in_turn(true, ENOMEM);
}

TEST(each_call_of_an_exit_fails_in_turn_and_the_report_is_whole_or_missing) {
    bool written = false;
    long call = 0;
    for (; !written || call < 40; call += step) {
        const int status = status_of_child([&] {
            configure("log=none; publish=runs; monitor=off; report=report.json");
            use_every_timer();
            latmet_tick();
            first_to_fail = last_to_fail = call;
            injected_error = EIO;
            exit(3);
        });
        ck_assert_int_eq(status, 3);
        const std::string report = read_file_or_empty("report.json");
        written = unlink("report.json") == 0;
        ck_assert(!written || report.ends_with("}\n"));
        ASSERT_TEXT(files_in(".").front(), "runs");
    }
}
