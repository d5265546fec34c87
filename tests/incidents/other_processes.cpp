// Holders in other processes.
#include "incidents/stage.hpp"

#include <csignal>
#include <fcntl.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>

using namespace test;

namespace {

// A process called "backup" that has done `take`, and sleeps until this is destroyed.
class OtherProcess {
public:
    explicit OtherProcess(const Work &take) {
        int ends[2];
        ck_assert_int_eq(pipe(ends), 0);
        pid_ = start_child([&] {
            prctl(PR_SET_NAME, "backup");
            take();
            close(ends[1]);
            sleep_for_good();
        });
        close(ends[1]);
        char byte = 0;
        ck_assert_int_eq(read(ends[0], &byte, 1), 0);
        close(ends[0]);
    }
    OtherProcess(const OtherProcess &) = delete;
    ~OtherProcess() {
        kill(pid_, SIGKILL);
        wait_for_child(pid_);
    }

    std::string pid() const { return std::to_string(pid_); }

private:
    pid_t pid_;
};

void watch_processes() {
    skip_if_instrumented("does not follow a lock between processes");
    use_fake_clock(sec);
    watch("limit=off; burst=100");
}

// In anonymous memory, or else in the file "mutex".
pthread_mutex_t *make_shared_mutex(bool is_in_file = false) {
    const int file = is_in_file ? open("mutex", O_RDWR | O_CREAT, 0600) : -1;
    ck_assert(!is_in_file || ftruncate(file, 4096) == 0);
    auto *mutex = static_cast<pthread_mutex_t *>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE,
                                                      MAP_SHARED | (is_in_file ? 0 : MAP_ANONYMOUS),
                                                      file, 0));
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(mutex, &attributes);
    return mutex;
}

Work flocking(int operation) {
    return [=] { flock(open("lock", O_RDWR | O_CREAT, 0600), operation); };
}

Work locking_byte(off_t byte, int command = F_SETLKW) {
    return [=] {
        struct flock range = {};
        range.l_type = F_WRLCK;
        range.l_start = byte;
        range.l_len = 1;
        fcntl(open("lock", O_RDWR | O_CREAT, 0600), command, &range);
    };
}

Line line_of_wait(const Work &wait) {
    const std::string waiter = block_in("request", wait);
    tick_until_stuck();
    return stuck_line_of(waiter);
}

// Runs `work` as pid 1 of a new PID namespace, with a /proc of its own.
void run_in_container(const Work &work) {
    const int status = status_of_child([&] {
        if (unshare(CLONE_NEWPID | CLONE_NEWNS) != 0)
            skip("cannot make a PID namespace");
        const int inner_status = status_of_child([&] {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            if (mount("none", "/proc", "proc", 0, nullptr) != 0)
                skip("cannot mount a /proc");
            work();
        });
        _exit(inner_status);
    });
    ck_assert_int_eq(status, 0);
}

} // namespace

TEST(the_log_names_the_process_that_holds_a_shared_mutex) {
    watch_processes();
    for (const bool is_in_file : {false, true}) {
        pthread_mutex_t *mutex = make_shared_mutex(is_in_file);
        const OtherProcess other([=] { pthread_mutex_lock(mutex); });
        const std::string pairs =
            " holder=" + other.pid() + " holder_pid=" + other.pid() + " holder_name=\"backup\"";
        ASSERT_CONTAINS(line_of_wait([=] { pthread_mutex_lock(mutex); }).text, pairs);
        ASSERT_CONTAINS(line_of_wait([=] { LATMET_LOCK("lock", mutex); }).text, pairs);
        ASSERT_CONTAINS(exported(LATMET_JSON), "\"holder_pid\":" + other.pid());
    }
}

TEST(a_process_that_has_the_owners_id_but_not_the_mutex_is_not_named) {
    watch_processes();
    const OtherProcess stranger([] {});
    pthread_mutex_t *mutex = make_shared_mutex();
    pthread_mutex_lock(mutex);
    mutex->__data.__owner = std::stoi(stranger.pid());
    ASSERT_LACKS(line_of_wait([=] { pthread_mutex_lock(mutex); }).text, "holder");
}

TEST(two_containers_that_are_each_pid_1_and_share_a_mutex_have_no_deadlock) {
    skip_if_instrumented("needs its own /proc");
    use_private_dev();
    for (const bool is_in_file : {false, true}) {
        pthread_mutex_t *mutex = make_shared_mutex(is_in_file);
        run_in_container([=] { pthread_mutex_lock(mutex); });
        for (const bool is_named : {false, true}) {
            run_in_container([=] {
                watch_processes();
                Actor("ticker", [] {
                    wait_until_blocked("1");
                    for (int i = 0; i < 3; i++)
                        tick_until_stuck();
                    ASSERT_LACKS(stuck_line_of("1").text, "holder");
                    ck_assert(lines_with({"Deadlock"}).empty());
                    _exit(0);
                }).abandon();
                LATMET_SCOPE("request");
                is_named ? LATMET_LOCK("lock", mutex) : pthread_mutex_lock(mutex);
            });
        }
    }
}

TEST(a_shared_mutex_can_deadlock_where_its_owner_is_certainly_of_this_process) {
    watch_processes();
    pthread_mutex_t *inherited = make_shared_mutex();
    pthread_mutex_t *in_file = make_shared_mutex(true);
    block_in("inherited", [=] {
        pthread_mutex_lock(inherited);
        pthread_mutex_lock(inherited);
    });
    block_in("declared", [=] {
        pthread_mutex_lock(in_file);
        latmet_hold_begin(in_file);
        pthread_mutex_lock(in_file);
    });
    tick_until_stuck();
    tick_until_stuck();
    line_with({"Deadlock", "in \"inherited\""});
    line_with({"Deadlock", "in \"declared\""});
}

TEST(the_log_names_the_process_that_holds_an_flock) {
    watch_processes();
    const OtherProcess other(flocking(LOCK_EX));
    for (int place_in_queue = 0; place_in_queue < 2; place_in_queue++) {
        const Line line = line_of_wait(flocking(LOCK_EX));
        ASSERT_CONTAINS(line.text, "/lock\" holder_pid=" + other.pid() + " holder_name=\"backup\"");
    }
    // No line is due at this tick.
    advance(ms);
    latmet_tick();
    ASSERT_TEXT(std::to_string(Snapshot().open[0].holder_pid), other.pid());
}

TEST(the_log_counts_the_processes_that_share_an_flock) {
    watch_processes();
    const OtherProcess others[] = {OtherProcess(flocking(LOCK_SH)),
                                   OtherProcess(flocking(LOCK_SH))};
    const Line line = line_of_wait(flocking(LOCK_EX));
    ASSERT_TEXT(line["holders"], "2");
    ck_assert(line["holder_pid"] == others[0].pid() || line["holder_pid"] == others[1].pid());
}

TEST(the_log_names_the_process_that_holds_the_wanted_bytes_of_a_file) {
    watch_processes();
    const OtherProcess before(locking_byte(1));
    const OtherProcess holder(locking_byte(5));
    const OtherProcess after(locking_byte(9));
    const Line line = line_of_wait(locking_byte(5));
    ASSERT_TEXT(line["holder_pid"], holder.pid());
    ASSERT_TEXT(line["holders"], "");
}

TEST(a_file_lock_that_belongs_to_no_other_process_has_no_holder) {
    watch_processes();
    const OtherProcess other(locking_byte(5, F_OFD_SETLKW));
    ASSERT_LACKS(line_of_wait(locking_byte(5)).text, "holder");
    flocking(LOCK_EX)();
    ASSERT_LACKS(line_of_wait(flocking(LOCK_EX)).text, "holder");
}

TEST(a_process_that_took_an_flock_and_passed_it_on_is_not_named) {
    watch_processes();
    const int file = open("lock", O_RDWR | O_CREAT, 0600);
    const OtherProcess taker([=] {
        flock(file, LOCK_EX);
        close(file);
    });
    ASSERT_LACKS(line_of_wait(flocking(LOCK_EX)).text, "holder");
}

TEST(the_list_of_file_locks_is_read_only_for_a_stuck_line) {
    watch_processes();
    configure("request:limit=1ms");
    const OtherProcess other(flocking(LOCK_EX));
    block_in("request", flocking(LOCK_EX));
    advance(sec);
    latmet_tick();
    ASSERT_TEXT(str(Snapshot().open[0].syscall), "flock");
    ck_assert_uint_eq(Snapshot().open[0].holder_pid, 0);
}
