#include "os/threads.hpp"

#include "os/lock.hpp"
#include "os/proc.hpp"
#include "os/seccomp.hpp"
#include "os/thread_facts.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace latmet::os {
namespace {

constexpr int weakest_nice = 19;

// glibc takes a thread's static TLS out of its stack, so a stack needs that much more. The TLS of
// the program and of the libraries that it links lies between the thread's descriptor and errno.
size_t static_tls_size() {
    const auto descriptor = (uintptr_t)pthread_self(); // a pointer in musl, and a number in glibc
    const auto libc_variable = reinterpret_cast<uintptr_t>(&errno);
    return greater(descriptor, libc_variable) - lesser(descriptor, libc_variable);
}

// The size is explicit because the default follows RLIMIT_STACK, and mlockall makes all of a stack
// resident.
int create(pthread_t &handle, void *(*run)(void *arg), void *arg, size_t stack_size) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_size + static_tls_size());
    const int error = pthread_create(&handle, &attributes, run, arg);
    pthread_attr_destroy(&attributes);
    // EINVAL means that the TLS is larger than estimated, and does not fit. The default size has
    // room.
    return error == EINVAL ? pthread_create(&handle, nullptr, run, arg) : error;
}

// The inverse of the clock ID's encoding in read_cpu_time.
uint32_t id_of(pthread_t handle) {
    clockid_t clock = 0;
    return pthread_getcpuclockid(handle, &clock) == 0 ? ~static_cast<uint32_t>(clock) >> 3 : 0;
}

// The starter calls this, not the new thread. That thread may be pinned behind a real-time one and
// never run, and the host may put a filter on all its threads as soon as the starter returns.
void schedule_as_usual(pthread_t handle) {
    const sched_param no_priority{};
    pthread_setschedparam(handle, SCHED_OTHER, &no_priority);
    const pid_t main_thread = getpid();
    setpriority(PRIO_PROCESS, id_of(handle),
                getpriority(PRIO_PROCESS, static_cast<id_t>(main_thread)));
    cpu_set_t cpus[8] = {};
    if (sched_getaffinity(main_thread, sizeof cpus, cpus) == 0)
        pthread_setaffinity_np(handle, sizeof cpus, cpus);
}

// Lowers the caller's timer slack to the kernel's default for a while, so that a new thread
// inherits the default.
class UsualTimerSlack : Guard {
public:
    explicit UsualTimerSlack(bool may_call)
        : own_ns_(may_call ? prctl(PR_GET_TIMERSLACK, 0L, 0L, 0L, 0L) : 0) {
        set(usual_ns);
    }
    ~UsualTimerSlack() { set(own_ns_); }

private:
    static constexpr long usual_ns = 50000;

    void set(long ns) const {
        if (own_ns_ > usual_ns)
            prctl(PR_SET_TIMERSLACK, ns, 0L, 0L, 0L);
    }

    long own_ns_;
};

// Goes by the threads' names, since another static copy of latmet may have threads too.
bool are_all_others_monitors(uint32_t main_thread) {
    const File tasks(open_file(AT_FDCWD, "/proc/self/task", O_RDONLY | O_DIRECTORY));
    DirectoryReader reader(tasks.descriptor());
    uint32_t monitors = 0;
    ThreadStat stat;
    while (const char *name = reader.next()) {
        uint64_t thread = 0;
        if (!Fields(name).next_number(thread) || thread == main_thread)
            continue;
        if (!read_stat(static_cast<uint32_t>(thread), stat) ||
            !stat.name.text().starts_with("latmet-"))
            return false;
        monitors++;
    }
    // The listing can miss a thread while others start and end.
    return read_stat_of_main_thread(stat) && stat.threads == monitors + 1;
}

} // namespace

uint32_t thread_id() {
    const KeepErrno errno_kept;
    return static_cast<uint32_t>(syscall(SYS_gettid)); // glibc has gettid only from 2.30
}

int BackgroundThread::start(void *(*run)(void *arg), void *arg, size_t stack_size) {
    const Undisturbed undisturbed;
    // A thread inherits its creator's mask, so no signal can reach it even at its start.
    sigset_t all;
    sigfillset(&all);
    int error = pthread_sigmask(SIG_SETMASK, &all, &starters_mask_);
    const bool may_make_any_call = is_unfiltered();
    if (error == 0) {
        const UsualTimerSlack slack(may_make_any_call);
        error = create(handle_, run, arg, stack_size);
        pthread_sigmask(SIG_SETMASK, &starters_mask_, nullptr);
    }
    started_ = error == 0;
    if (started_ && may_make_any_call)
        schedule_as_usual(handle_);
    return -error;
}

int BackgroundThread::start_like_caller(void *(*run)(void *arg), void *arg, size_t stack_size) {
    const int error = create(handle_, run, arg, stack_size);
    started_ = error == 0;
    return -error;
}

void BackgroundThread::finish(uint64_t deadline_ns) {
    if (!started_)
        return;
    started_ = false;
    const Undisturbed undisturbed;
    // Polled, because a timed join follows the wall clock.
    if (pthread_equal(handle_, pthread_self()) != 0 ||
        !poll_until(deadline_ns, [&] { return pthread_tryjoin_np(handle_, nullptr) == 0; }))
        pthread_detach(handle_);
}

Text BackgroundThread::describe_handicap() const {
    ThreadStat own;
    ThreadStat main_thread;
    // qemu-user makes up /proc/self/stat, with a nice value of 0, but not a thread's own file.
    if (!may_read_files() || !read_stat(id_of(handle_), own) ||
        !read_stat(static_cast<uint32_t>(getpid()), main_thread))
        return {};
    if (own.policy == SCHED_IDLE)
        return "its threads inherited SCHED_IDLE";
    if (own.policy == SCHED_FIFO || own.policy == SCHED_RR)
        return "its threads inherited a real-time policy";
    if (own.nice == weakest_nice)
        return "its threads inherited nice 19";
    return own.nice > main_thread.nice ? "its threads are nicer than the main thread" : "";
}

void name_this_thread(const char *name) {
    prctl(PR_SET_NAME, name, 0L, 0L, 0L);
}

bool host_threads_have_ended(uint32_t own) {
    ThreadStat main_thread;
    if (!may_read_files() || !read_stat_of_main_thread(main_thread) || main_thread.state != 'Z')
        return false;
    return main_thread.threads == own + 1 ||
           (is_unfiltered() && are_all_others_monitors(main_thread.id));
}

} // namespace latmet::os
