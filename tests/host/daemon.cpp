// What daemons do to their own process, and what latmet must leave as it was.
#include "host/host.hpp"
#include "service/format.hpp"

#include <atomic>
#include <clocale>
#include <csignal>
#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <syslog.h>
#include <thread>

using namespace test;

static bool is_published(const std::string &part) {
    for (const std::string &name : run_files_in("runs")) {
        if (name.ends_with(".json") &&
            read_file_or_empty("runs/" + name).find(part) != std::string::npos)
            return true;
    }
    return false;
}

static std::string next_syslog_line(int listener) {
    char line[4096] = {};
    ck_assert_int_gt(recv(listener, line, sizeof line - 1, MSG_DONTWAIT), 0);
    return line;
}

TEST(by_default_it_starts_no_thread_and_opens_and_creates_no_file) {
    capture_log();
    const auto state = [] { return std::pair(thread_count(), files_in("/proc/self/fd")); };
    const auto before = state();
    use_every_timer();
    make_slow_call();
    latmet_tick();
    ck_assert_int_eq(take_snapshot(), 0);
    ck_assert(state() == before);
    ck_assert(files_in(".").empty());
    take_lines();
}

TEST(after_daemon_it_publishes_and_reports_where_it_was_told_to) {
    skip_unless_child_can_start_threads();
    int alive[2];
    ck_assert_int_eq(pipe(alive), 0);
    const int status = status_of_child([] {
        configure("publish=runs; period=5ms; report=report; log=none");
        LATMET_RECORD("before", ms);
        ck_assert_int_eq(daemon(0, 1), 0);
        alarm(40);
        LATMET_RECORD("after", ms);
        eventually([] { return access((scratch_directory() + "/stop").c_str(), F_OK) == 0; });
        exit(EXIT_SUCCESS);
    });
    close(alive[1]);
    ck_assert_int_eq(status, 0);
    ck_assert(eventually([] { return is_published("\"after\""); }));
    write_file("stop", "");
    char byte = 0;
    ck_assert_int_eq(read(alive[0], &byte, 1), 0);
    ck_assert(!is_published("\"after\""));
    ASSERT_CONTAINS(read_file("report"), "after");
    ASSERT_LACKS(read_file("report"), "before");
}

TEST(turning_publishing_off_during_a_tick_never_makes_the_default_directory) {
    use_private_dev();
    ck_assert_int_eq(mkdir("/dev/shm", 0777), 0);
    configure("monitor=off");
    std::atomic<bool> stop{false};
    std::thread ticker([&] {
        while (!stop) {
            latmet_tick();
            sched_yield();
        }
    });
    for (int i = 0; i < 500; i++) {
        latmet_configure("publish=runs");
        latmet_configure("publish=off");
    }
    stop = true;
    ticker.join();
    ck_assert(files_in("/dev/shm").empty());
}

TEST(in_a_chroot_publishing_fails_with_one_line_and_recording_goes_on) {
    if (under_asan || under_tsan)
        skip("a sanitizer needs /proc");
    use_private_dev();
    ck_assert_int_eq(mkdir("/dev/shm", 0777) | mkdir("jail", 0755), 0);
    const int status = status_of_child([] {
        capture_log();
        configure("publish=on; monitor=off; limit=off");
        use_every_timer();
        latmet_tick();
        ck_assert_int_eq(chroot("jail") | chdir("/"), 0);
        for (int i = 0; i < 3; i++) {
            use_every_timer();
            latmet_tick();
        }
        expect_line(LOG_WARNING,
                    "latmet: cannot publish to /dev/shm/latmet-" + std::to_string(geteuid()) +
                        ": No such file or directory, since this process changed its root");
        expect_no_line();
        expect_every_timer_used(4);
        exit(EXIT_SUCCESS);
    });
    ck_assert_int_eq(status, 0);
    ck_assert(files_in("jail").empty());
}

TEST(setuid_reaches_the_monitors_threads_and_publishing_goes_on_as_the_new_user) {
    if (geteuid() != 0)
        skip("only root can change its user");
    if (under_tsan || emulator() != nullptr)
        skip("ThreadSanitizer and qemu-user hold back the signal that setuid sends to each thread");
    ck_assert_int_eq(chmod(".", 0755) | mkdir("runs", 0777) | chmod("runs", 01777), 0);
    const int status = status_of_child([] {
        capture_log();
        configure("publish=runs; period=5ms");
        LATMET_RECORD("as_root", ms);
        ck_assert(eventually([] { return is_published("as_root"); }));
        ck_assert_int_eq(setuid(65534), 0);
        LATMET_RECORD("as_nobody", ms);
        ck_assert(eventually([] { return is_published("as_nobody"); }));
        for (const std::string &task : files_in("/proc/self/task"))
            ASSERT_CONTAINS(read_file("/proc/self/task/" + task + "/status"), "Uid:\t65534\t65534");
    });
    ck_assert_int_eq(status, 0);
}

TEST(a_daemon_that_is_busy_at_setuid_publishes_buckets_that_add_up_to_their_count) {
    if (geteuid() != 0)
        skip("only root can change its user");
    skip_if_instrumented("may hold back the signal that setuid sends to each thread");
    ck_assert_int_eq(chmod(".", 0777), 0);
    const int status = status_of_child([] {
        configure("monitor=off; log=none; name=busy; publish=" + scratch_directory());
        // So many rows make a snapshot last long enough for the other threads to run during it.
        for (int row = 0; row < 2000; row++)
            latmet_record(latmet_get_site(std::to_string(row).c_str()), ms);
        {
            const Repeaters writers(2, [] { LATMET_RECORD("busy", ms); });
            latmet_tick();
            ck_assert_int_eq(setuid(65534), 0);
        }
        LATMET_RECORD("busy", ms);
        ck_assert_int_eq(latmet_flush(), 0);
    });
    ck_assert_int_eq(status, 0);
    size_t busy_rows = 0;
    for (const std::string service : {"busy.0.service/", "busy.65534.service/"}) {
        for (const std::string &name : files_in(service)) {
            if (!name.ends_with(".share"))
                continue;
            const std::string bytes = read_file(service + name);
            latmet::os::Scratch memory;
            latmet::service::Figures shard;
            ck_assert_int_eq(latmet::service::decode({bytes.data(), bytes.size()}, shard,
                                                     memory.allocator(), memory.allocator()),
                             0);
            for (const latmet::stats::Timer &timer : shard.snapshot.timers) {
                ck_assert_uint_eq(count_of(timer.histogram), timer.totals.count);
                busy_rows += timer.path == "busy" ? 1 : 0;
            }
        }
    }
    ck_assert_uint_eq(busy_rows, 2);
}

// The child closes Check's descriptor too, so it can report only by its exit status.
TEST(closing_and_reusing_every_descriptor_disturbs_neither_side) {
    skip_if_instrumented("has descriptors of its own");
    const int status = status_of_child([] {
        configure("publish=runs; period=1ms; log=none");
        LATMET_RECORD("before", ms);
        eventually([] { return is_published("before"); });
        bool intact = true;
        for (int i = 0; i < 300; i++) {
            closefrom(3);
            for (int expected = 3; expected < 8; expected++)
                intact = open("own", O_WRONLY | O_CREAT, 0600) == expected && intact;
            usleep(200);
            for (int descriptor = 3; descriptor < 8; descriptor++)
                intact = lseek(descriptor, 0, SEEK_END) == 0 && intact;
        }
        LATMET_RECORD("after", ms);
        intact = intact && eventually([] { return is_published("after"); });
        _exit(intact && Snapshot().health.failures == 0 ? 0 : 1);
    });
    ck_assert_int_eq(status, 0);
}

TEST(the_monitor_neither_drops_the_hosts_file_locks_nor_keeps_its_pipes_open) {
    const int pid_file = creat("pid", 0600);
    int ends[2];
    ck_assert_int_eq(lockf(pid_file, F_TLOCK, 0) | pipe2(ends, O_NONBLOCK), 0);
    configure("publish=runs; period=1ms");
    ck_assert(eventually([] { return is_published("latmet-snapshot"); }));
    close(ends[1]);
    char byte = 0;
    ck_assert_int_eq(read(ends[0], &byte, 1), 0);
    configure("publish=off");
    ck_assert_int_eq(status_of_child([&] { _exit(lockf(pid_file, F_TLOCK, 0) == 0 ? 1 : 0); }), 0);
}

TEST(syslog_keeps_the_hosts_ident_facility_and_mask_also_after_closelog_and_closefrom) {
    skip_if_instrumented("has descriptors of its own");
    const int listener = listen_to_syslog();
    const int status = status_of_child([] {
        for (int i = 0; i < 2; i++) {
            openlog("hostd", 0, LOG_LOCAL3);
            setlogmask(LOG_UPTO(LOG_INFO));
            LATMET_RECORD("masked", 2 * sec);
            make_slow_call();
            syslog(LOG_INFO, "own line, mask %d", setlogmask(0));
            closelog();
            closefrom(3);
        }
    });
    ck_assert_int_eq(status, 0);
    for (int i = 0; i < 2; i++) {
        const std::string warning = next_syslog_line(listener);
        ASSERT_CONTAINS(warning, "<156>");
        ASSERT_CONTAINS(warning, " hostd: Warning: Note very large processing time from slow");
        ASSERT_CONTAINS(next_syslog_line(listener), " hostd: own line, mask 127");
    }
}

TEST(signal_handlers_the_signal_mask_errno_and_the_locale_stay_as_they_were) {
    const auto state = [] {
        std::string text = setlocale(LC_ALL, nullptr);
        sigset_t mask;
        pthread_sigmask(SIG_SETMASK, nullptr, &mask);
        for (int number = 1; number < 32; number++) {
            struct sigaction action = {};
            sigaction(number, nullptr, &action);
            text += " " + std::to_string(reinterpret_cast<uintptr_t>(action.sa_handler)) + "/" +
                    std::to_string(sigismember(&mask, number));
        }
        return text;
    };
    setlocale(LC_ALL, "C.UTF-8");
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
    const std::string before = state();
    set_logger([](const char *) { errno = EBADF; });
    setenv("LATMET", "limit=1ns; cause=on; publish=/proc/none; clock=tsc; bad", 1);
    errno = EDOM;
    use_every_timer();
    latmet_tick();
    latmet_write(-1, LATMET_JSON);
    latmet_configure("monitor=off");
    const int error = errno;
    ck_assert_int_eq(error, EDOM);
    ASSERT_TEXT(state(), before);
    configure("log=none");
}

TEST(the_monitors_threads_take_none_of_the_hosts_signals) {
    skip_if_instrumented("handles signals itself");
    configure("monitor=on; period=1ms");
    sigset_t signals;
    sigfillset(&signals);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    // If any thread had one of these unblocked, the signal would kill the process.
    for (const int number : {SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGPIPE, SIGALRM, SIGRTMAX}) {
        kill(getpid(), number);
        usleep(2000);
        ck_assert_int_eq(sigwaitinfo(&signals, nullptr), number);
    }
}

TEST(a_closed_pipe_or_a_file_size_limit_raises_no_signal) {
    skip_if_instrumented("writes its own reports to standard error");
    use_private_dev();
    for (const char *settings : {"log=stderr", "log=syslog"}) {
        const int status = status_of_child([&] {
            int ends[2];
            ck_assert_int_eq(pipe(ends), 0);
            configure(std::string("publish=runs; monitor=off; report=report;") + settings);
            openlog("hostd", LOG_PERROR, LOG_DAEMON);
            close(ends[0]);
            dup2(ends[1], STDERR_FILENO);
            make_slow_call();
            const bool refused = latmet_write(ends[1], LATMET_TEXT) == -EPIPE;

            dup2(creat("lines", 0600), STDERR_FILENO);
            const rlimit no_bytes{0, 0};
            setrlimit(RLIMIT_FSIZE, &no_bytes);
            make_slow_call();
            latmet_tick();
            exit(refused && latmet_write(STDERR_FILENO, LATMET_TEXT) == -EFBIG ? 0 : 1);
        });
        ck_assert_int_eq(status, 0);
    }
}

TEST(a_pending_sigpipe_of_the_hosts_own_is_kept) {
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    close(ends[0]);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    raise(SIGPIPE);
    ck_assert_int_eq(latmet_write(ends[1], LATMET_TEXT), -EPIPE);
    sigpending(&signals);
    ck_assert_int_eq(sigismember(&signals, SIGPIPE), 1);
}

TEST(a_stream_of_signals_does_not_prolong_the_wait_for_a_full_pipe) {
    int ends[2];
    ck_assert_int_eq(pipe2(ends, O_NONBLOCK), 0);
    while (write(ends[1], "x", 1) == 1) {
    }
    signal(SIGUSR1, [](int) {});
    const pthread_t writer = pthread_self();
    const Repeaters signaller(1, [&] {
        pthread_kill(writer, SIGUSR1);
        usleep(10000);
    });
    ck_assert_int_eq(latmet_write(ends[1], LATMET_TEXT), -EAGAIN);
}

TEST(it_leaves_the_heap_alone) {
    skip_if_instrumented("replaces malloc");
    configure("log=none; limit=1ns; interval=1ms; publish=runs; monitor=off");
    const size_t before = mallinfo2().uordblks;
    use_every_timer();
    latmet_tick();
    take_snapshot();
    ck_assert_uint_eq(mallinfo2().uordblks, before);
}

static void log_call_from_noon() {
    const timeval start{43200, 0};
    const timeval end{43205, 0};
    slurm_diff_tv_str(&start, &end, nullptr, 0, "call", 0, nullptr);
}

TEST(began_is_local_time_after_a_chroot_and_follows_a_later_change_of_tz) {
    if (geteuid() != 0)
        skip("only root can call chroot");
    skip_if_instrumented("replaces malloc, so that the zone is not read early");
    // A zone file, as in tzfile(5), with one type of time: 3600 s east of UTC, called "ABC".
    write_file("zone", "TZif" + std::string(32, '\0') +
                           std::string("\0\0\0\1\0\0\0\4\0\0\x0e\x10\0\0ABC\0", 18));
    ck_assert_int_eq(mkdir("jail", 0700), 0);
    const int status = status_of_child([] {
        static std::string last_line;
        setenv("TZ", (':' + scratch_directory() + "/zone").c_str(), 1);
        set_logger([](const char *line) { last_line = line; });
        LATMET_RECORD("earlier", 1);
        ck_assert_int_eq(chroot("jail") | chdir("/"), 0);
        log_call_from_noon();
        ASSERT_CONTAINS(last_line, "began=13:00:00.000");
        setenv("TZ", "XYZ-2", 1);
        log_call_from_noon();
        ASSERT_CONTAINS(last_line, "began=14:00:00.000");
    });
    ck_assert_int_eq(status, 0);
}
