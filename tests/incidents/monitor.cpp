// The monitor's threads, in hosts that set unusual things on themselves.
#include "incidents/stage.hpp"

#include <csignal>
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

using namespace test;

namespace {

// glibc takes this out of each stack, and so out of the monitor's small ones too.
[[gnu::used]] thread_local char large_variable[248 * 1024];

std::vector<pid_t> monitor_threads() {
    std::vector<pid_t> found;
    ck_assert(eventually([&] {
        found.clear();
        for (const std::string &thread : files_in("/proc/self/task")) {
            if (read_file_or_empty("/proc/self/task/" + thread + "/comm").starts_with("latmet-"))
                found.push_back(std::stoi(thread));
        }
        return found.size() == 2;
    }));
    return found;
}

cpu_set_t affinity_of(pid_t thread) {
    cpu_set_t cpus;
    ck_assert_int_eq(sched_getaffinity(thread, sizeof cpus, &cpus), 0);
    return cpus;
}

void expect_the_main_threads_scheduling() {
    const cpu_set_t expected = affinity_of(getpid());
    for (const pid_t thread : monitor_threads()) {
        const cpu_set_t cpus = affinity_of(thread);
        ck_assert(CPU_EQUAL(&cpus, &expected));
        ck_assert_int_eq(sched_getscheduler(thread), SCHED_OTHER);
    }
}

uint64_t status_kib(const std::string &key) {
    const std::string status = read_file("/proc/self/status");
    return std::stoull(status.substr(status.find(key) + key.size()));
}

void time_classic() {
    DEF_TIMERS;
    START_TIMER;
    END_TIMER2("classic");
}

// `main` leaves a thread that ends soon, a line in stdio's buffer and an exit handler.
pid_t start_child_whose_main_exits(void (*at_exit)()) {
    skip_if_instrumented("has threads of its own, or does not follow this");
    return start_child([=] {
        signal(SIGTERM, SIG_DFL);
        configure("monitor=on; period=1h; log=none");
        fputs("buffered", fopen("stdio", "w"));
        atexit(at_exit);
        std::thread([] {
            LATMET_SCOPE("work");
            usleep(20000);
        }).detach();
        pthread_exit(nullptr);
    });
}

} // namespace

TEST(a_pinned_real_time_thread_that_starts_the_monitor_and_spins_is_reported) {
    skip_if_instrumented("needs the CPU for its own threads");
    watch("stuck=50ms; period=10ms; limit=off");
    const cpu_set_t cpus = affinity_of(0);
    if (CPU_COUNT(&cpus) < 2)
        skip("it needs a second CPU");
    std::atomic<int> refusal{-1};
    std::atomic<bool> stop{false};
    const Actor spinner("spinner", [&] {
        pin_to(static_cast<unsigned>(sched_getcpu()));
        const sched_param priority{1};
        refusal = pthread_setschedparam(pthread_self(), SCHED_FIFO, &priority);
        latmet_configure("monitor=on");
        LATMET_SCOPE("spin");
        while (!stop) {
        }
    });
    line_with({"Still running in spin", "state=running"});
    stop = true;
    if (refusal != 0)
        skip("this user cannot have SCHED_FIFO");
    expect_the_main_threads_scheduling();
}

TEST(the_monitor_has_no_wider_an_affinity_than_the_main_thread) {
    const cpu_set_t all = affinity_of(0);
    pin_to(static_cast<unsigned>(sched_getcpu()));
    std::thread([&] {
        sched_setaffinity(0, sizeof all, &all);
        configure("monitor=on");
    }).join();
    expect_the_main_threads_scheduling();
}

TEST(the_monitor_sheds_a_nice_value_and_a_timer_slack) {
    skip_if_instrumented("starts threads in its own way");
    if (setpriority(PRIO_PROCESS, 0, -1) != 0)
        skip("this user cannot lower a nice value");
    watch("");
    std::thread([] {
        setpriority(PRIO_PROCESS, 0, 19);
        prctl(PR_SET_TIMERSLACK, 900 * ms);
        configure("monitor=on");
        ck_assert_int_eq(prctl(PR_GET_TIMERSLACK), 900 * ms);
    }).join();
    for (const pid_t thread : monitor_threads()) {
        ck_assert_int_eq(getpriority(PRIO_PROCESS, static_cast<id_t>(thread)), -1);
        ASSERT_TEXT(read_file("/proc/" + std::to_string(thread) + "/timerslack_ns"), "50000\n");
    }
    configure("monitor=off");
    ck_assert(lines_with({}).empty());
}

TEST(a_nice_value_that_cannot_be_shed_is_said_once) {
    skip_if_instrumented("has a /proc of its own");
    const int status = status_of_child([] {
        if (geteuid() == 0)
            become_nobody();
        const rlimit none{0, 0};
        setrlimit(RLIMIT_NICE, &none);
        watch("");
        std::thread([] {
            setpriority(PRIO_PROCESS, 0, 19);
            for (const char *change : {"monitor=on", "monitor=off", "monitor=on", "monitor=off"})
                configure(change);
        }).join();
        line_with({"latmet: the monitor may be late: its threads inherited nice 19"});
        ck_assert_uint_eq(lines_with({}).size(), 1);
    });
    ck_assert_int_eq(status, 0);
}

TEST(the_monitor_is_small_in_a_host_with_huge_stacks_and_locked_memory) {
    skip_if_instrumented("has a vast address space");
    pthread_attr_t huge;
    pthread_attr_init(&huge);
    pthread_attr_setstacksize(&huge, size_t{256} << 20);
    ck_assert_int_eq(pthread_setattr_default_np(&huge), 0);
    if (mlockall(MCL_FUTURE) != 0)
        skip("this user cannot lock memory");
    const uint64_t before_kib = status_kib("VmRSS:");
    watch(watchful);
    LATMET_SCOPE("hang");
    line_with({"Still running in hang"});
    ck_assert_uint_lt(status_kib("VmRSS:") - before_kib, 4096);
}

TEST(the_monitor_reports_in_a_host_that_may_open_no_file) {
    skip_if_instrumented("opens files");
    const int status = status_of_child([] {
        const rlimit none{0, 0};
        setrlimit(RLIMIT_NOFILE, &none);
        watch(watchful + "cause=on");
        LATMET_SCOPE("hang");
        ASSERT_LACKS(line_with({"Still running in hang"}).text, "state=");
    });
    ck_assert_int_eq(status, 0);
}

TEST(a_process_whose_own_threads_have_ended_exits_and_flushes_stdio) {
    const pid_t child = start_child_whose_main_exits([] { write_file("handler", "ran"); });
    ck_assert_int_eq(wait_for_child(child), 0);
    ASSERT_TEXT(read_file("handler") + ", " + read_file("stdio"), "ran, buffered");
}

TEST(sigterm_ends_such_a_process_even_in_an_exit_handler) {
    const pid_t child = start_child_whose_main_exits([] {
        write_file("handler", "runs");
        sleep_for_good();
    });
    ck_assert(eventually([] { return access("handler", F_OK) == 0; }));
    kill(child, SIGTERM);
    ck_assert_int_eq(wait_for_child(child), 128 + SIGTERM);
}

TEST(the_monitor_goes_on_and_names_holders_after_main_has_exited) {
    skip_if_instrumented("does not follow this");
    const int status = status_of_child([] {
        watch(watchful);
        std::thread([] {
            static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
            usleep(250000);
            pthread_mutex_lock(&mutex);
            Actor("waiter", [] {
                LATMET_SCOPE("wait");
                pthread_mutex_lock(&mutex);
            }).abandon();
            line_with({"Still running in wait", "holder=" + std::to_string(gettid())});
            _exit(3);
        }).detach();
        pthread_exit(nullptr);
    });
    ck_assert_int_eq(status, 3);
}

TEST(with_monitor_delay_a_fork_child_can_time_a_call_and_then_enter_a_namespace) {
    skip_if_instrumented("has threads of its own");
    use_private_dev();
    const auto enter = [] {
        use_every_timer();
        latmet_configure("limit=1h");
        _exit(setns(open("/proc/self/ns/mnt", O_RDONLY), CLONE_NEWNS) == 0 ? 0 : errno);
    };
    configure("publish=runs; log=none");
    ck_assert_int_eq(status_of_child(enter), EINVAL);
    configure("monitor_delay=1h");
    ck_assert_int_eq(status_of_child(enter), 0);
}

TEST(a_fork_child_starts_the_monitor_at_its_first_timed_call_after_the_delay) {
    skip_if_instrumented("has threads of its own");
    configure("monitor=on; monitor_delay=300ms; log=none");
    monitor_threads();
    const std::vector<Work> kinds = {[] { LATMET_SCOPE("scope"); },
                                     [] { LATMET_RECORD("recorded", ms); },
                                     [] { LATMET_BEGIN("span"); }, time_classic};
    std::vector<pid_t> children;
    children.reserve(kinds.size());
    for (const Work &time_one : kinds) {
        children.push_back(start_child([&] {
            time_one();
            time_one();
            const size_t at_first = thread_count();
            usleep(320000);
            ck_assert_uint_eq(thread_count(), at_first);
            time_one();
            ck_assert_uint_ge(thread_count(), 2);
            ck_assert(eventually([] { return thread_count() == 3; }));
        }));
    }
    for (const pid_t child : children)
        ck_assert_int_eq(wait_for_child(child), 0);
}
