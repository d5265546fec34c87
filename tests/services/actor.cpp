// A daemon that does what its arguments say, a word at a time. Its settings come from LATMET. The
// linker's --wrap lets it move its clocks, and die or stop before any of latmet's system calls.
#include <latmet/latmet.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <fcntl.h>
#include <mutex>
#include <string>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

namespace {

constexpr int64_t billion = 1000000000;

int64_t wall_offset_ns;
std::atomic<int64_t> skipped_s;
// Set by "at", which stands for a machine with clocks of its own, and not for a step of this one's.
char time_namespace[24];
// After "freeze", these stand for the real clocks, so that only "skip" makes time pass.
bool is_frozen;
timespec frozen_times[CLOCK_BOOTTIME + 1];
long calls_until_signal = -1;
int chosen_signal;
bool stops_before_new_checkpoint;
// The next such system call does not return, or does so once 5 s have seemed to pass.
std::atomic<long> held_call{-1};
bool lets_held_call_go;
const char *unreadable_ending;
std::vector<std::string> script;
size_t place;
// After its first worker, a master awaits this file and skips this long.
const char *gate = ".";
int64_t gate_s;

void require(bool holds, const char *what) {
    if (!holds) {
        perror(what);
        _exit(99);
    }
}

const char *word() {
    require(place < script.size(), "a word is missing");
    return script[place++].c_str();
}

long number() {
    return strtol(word(), nullptr, 10);
}

[[noreturn]] void execute_the_rest() {
    std::vector<char *> words{script[0].data()};
    while (place < script.size())
        words.push_back(script[place++].data());
    words.push_back(nullptr);
    execv(words[0], words.data());
    _exit(99);
}

void await(const char *file) {
    while (access(file, F_OK) != 0)
        usleep(2000);
}

// Each goes on with the script. The master ends when they all have.
void start_workers(long count, long at_once) {
    for (long started = 0; started < count + at_once; started++) {
        if (started >= at_once)
            wait(nullptr);
        if (started == 1) {
            await(gate);
            skipped_s += gate_s;
        }
        if (started < count && fork() == 0)
            return;
    }
    exit(0);
}

// As nginx and PostgreSQL do.
void retitle(char **argv) {
    for (size_t i = 0; i < script.size(); i++)
        memset(argv[i], ' ', script[i].size());
    snprintf(argv[0], script[0].size(), "actor: worker /%d", getpid());
}

void record(const std::string &name, long count, long us) {
    for (long i = 0; i < count; i++)
        LATMET_RECORD(name, static_cast<uint64_t>(us) * 1000);
}

void churn(long seconds) {
    for (long i = 0; i < seconds; i++) {
        skipped_s++;
        if (fork() == 0) {
            record("call", 100, 1000);
            exit(0);
        }
        wait(nullptr);
    }
}

// From 10 µs to 10 ms, in most of the buckets between.
void fill_rows(long rows) {
    for (long row = 0; row < rows; row++) {
        const std::string name = "row" + std::to_string(row);
        for (uint64_t ns = 10000; ns < 10000000; ns += ns / 100)
            LATMET_RECORD(name, ns);
    }
}

// As a file server does. It prints the number of its calls.
void serve_users_until(const char *file) {
    long calls = 0;
    for (; access(file, F_OK) != 0; calls++) {
        require(seteuid(static_cast<uid_t>(4242 + calls % 3)) == 0, "seteuid");
        record("call", 1, 1000);
        usleep(1000);
        require(seteuid(0) == 0, "seteuid");
    }
    printf("%ld\n", calls);
}

void hold_this_call() {
    close(creat("held", 0666));
    do
        usleep(150000);
    while (!lets_held_call_go);
    skipped_s += 5;
    usleep(150000);
}

bool is_unreadable(const std::string_view name, long flags) {
    return unreadable_ending != nullptr && name.ends_with(unreadable_ending) &&
           (flags & O_CREAT) == 0;
}

bool do_trouble(const std::string &verb) {
    if (verb == "hold-in" || verb == "stall-in") {
        lets_held_call_go = verb == "stall-in";
        held_call = strcmp(word(), "flock") == 0 ? SYS_flock : SYS_renameat2;
    } else if (verb == "cannot-open") {
        unreadable_ending = word();
    } else if (verb == "serve-users") {
        serve_users_until(word());
    } else if (verb == "umask") {
        umask(static_cast<mode_t>(number()));
    } else {
        return false;
    }
    return true;
}

void transfer(int first) {
    static std::mutex accounts[2];
    static std::atomic<int> holders;
    LATMET_SCOPE("transfer");
    accounts[first].lock();
    for (holders++; holders < 2;)
        usleep(1000);
    accounts[1 - first].lock();
}

bool do_stall(const std::string &verb) {
    static latmet_span job;
    if (verb == "begin") {
        job = LATMET_BEGIN("job");
        latmet_span_label(&job, word());
    } else if (verb == "end") {
        latmet_end(&job);
    } else if (verb == "waiters") {
        for (long count = number(); count > 0; count--)
            job = LATMET_BEGIN("wait_for_work");
    } else if (verb == "stalls") { // this many, of 11 s each and 1 s apart
        for (long count = number(); count > 0; count--) {
            job = LATMET_BEGIN("job");
            skipped_s += 11;
            latmet_tick();
            latmet_end(&job);
            skipped_s++;
            latmet_tick();
        }
    } else if (verb == "deadlock") {
        std::thread(transfer, 0).detach();
        std::thread(transfer, 1).detach();
    } else {
        return false;
    }
    return true;
}

bool do_timing(const std::string &verb) {
    if (verb == "calls") {
        const long count = number();
        record("call", count, number());
    } else if (verb == "labelled") {
        latmet_span span = LATMET_BEGIN("labelled");
        latmet_span_label(&span, word());
        // History tells labelled calls apart by their durations, which empty calls would share.
        static useconds_t length_us;
        usleep(length_us += 200);
        latmet_end_limit(&span, 1);
    } else if (verb == "rows") {
        fill_rows(number());
    } else if (verb == "count") {
        LATMET_COUNT("events", static_cast<uint64_t>(number()));
    } else if (verb == "open") {
        (void)LATMET_BEGIN("open");
    } else if (verb == "tick") {
        latmet_tick();
    } else if (verb == "flush") {
        require(latmet_flush() == 0, "flush");
    } else if (verb == "set") {
        require(latmet_configure(word()) == 0, "set");
    } else if (verb == "live") { // for this many times 10 s, with 10 calls of this length in each
        const long rounds = number();
        const long us = number();
        for (long round = 0; round < rounds; round++) {
            skipped_s += 10;
            record("call", 10, us);
            latmet_tick();
        }
    } else {
        return false;
    }
    return true;
}

bool do_process(const std::string &verb) {
    if (verb == "workers") {
        const long count = number();
        start_workers(count, number());
    } else if (verb ==
               "churn") { // for this many seconds, a worker each second that makes 100 calls
        churn(number());
    } else if (verb == "gate") {
        gate = word();
        gate_s = number();
    } else if (verb == "lead") {
        require(setpgid(0, 0) == 0, "setpgid");
    } else if (verb == "daemon") {
        require(daemon(1, 1) == 0, "daemon");
    } else if (verb == "detach") { // with a new session, while the parent awaits this file
        const char *file = word();
        if (fork() != 0) {
            await(file);
            _exit(0);
        }
        require(setsid() > 0, "setsid");
    } else if (verb == "helper") { // it times nothing, and ends once this file appears
        const char *file = word();
        if (fork() == 0) {
            require(setsid() > 0, "setsid");
            await(file);
            exit(0);
        }
    } else if (verb == "orphan") {
        if (fork() != 0)
            _exit(0);
    } else if (verb == "exec") {
        execute_the_rest();
    } else if (verb == "reload") { // the parent leaves once this file appears
        const char *file = word();
        if (fork() == 0)
            execute_the_rest();
        await(file);
        _exit(0);
    } else if (verb ==
               "spawn") { // the child takes the words after "then", and the parent the others
        if (fork() == 0) {
            while (strcmp(word(), "then") != 0) {
            }
        }
    } else {
        return false;
    }
    return true;
}

bool do_self_harm(const std::string &verb) {
    if (verb == "_exit") {
        _exit(0);
    } else if (verb == "crash") {
        raise(SIGKILL);
    } else if (verb == "kill-at" || verb == "stop-at") {
        chosen_signal = verb == "kill-at" ? SIGKILL : SIGSTOP;
        calls_until_signal = number();
    } else if (verb == "stop-before-new-past") {
        stops_before_new_checkpoint = true;
    } else if (verb == "setuid") {
        require(setuid(static_cast<uid_t>(number())) == 0, "setuid");
    } else if (verb == "chroot") {
        require(chroot(word()) == 0, "chroot");
    } else if (verb == "close") {
        for (int descriptor = 3; descriptor < 64; descriptor++)
            close(descriptor);
    } else {
        return false;
    }
    return true;
}

int open_text(const char *text) {
    int ends[2];
    require(pipe(ends) == 0 && write(ends[1], text, strlen(text)) > 0, "pipe");
    close(ends[1]);
    return ends[0];
}

} // namespace

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" int __real_clock_gettime(clockid_t clock, timespec *time);
extern "C" [[gnu::used]] int __wrap_clock_gettime(clockid_t clock, timespec *time) {
    const int result = __real_clock_gettime(clock, time);
    if (is_frozen &&
        (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC || clock == CLOCK_BOOTTIME))
        *time = frozen_times[clock];
    const int64_t ns = time->tv_sec * billion + time->tv_nsec +
                       (clock != CLOCK_THREAD_CPUTIME_ID ? skipped_s * billion : 0) +
                       (clock == CLOCK_REALTIME ? wall_offset_ns : 0);
    *time = {static_cast<time_t>(ns / billion), static_cast<long>(ns % billion)};
    return result;
}

extern "C" long __real_syscall(long number, ...);
extern "C" [[gnu::used]] long __wrap_syscall(long call, long a, long b, long c, long d, long e,
                                             long f) {
    if (calls_until_signal >= 0 && calls_until_signal-- == 0)
        raise(chosen_signal);
    if (long expected = call; held_call.compare_exchange_strong(expected, -1))
        hold_this_call();
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    if (call == SYS_openat && is_unreadable(reinterpret_cast<char *>(b), c)) {
        errno = EIO;
        return -1;
    }
    const auto *new_name = reinterpret_cast<char *>(d); // NOLINT(performance-no-int-to-ptr)
    if (stops_before_new_checkpoint && call == SYS_renameat2 &&
        strstr(new_name, ".past") != nullptr)
        raise(SIGSTOP);
    const auto *path = reinterpret_cast<char *>(b); // NOLINT(performance-no-int-to-ptr)
    if (time_namespace[0] != '\0' && call == SYS_openat &&
        strcmp(path, "/proc/self/timens_offsets") == 0)
        return open_text(time_namespace);
    return __real_syscall(call, a, b, c, d, e, f);
}
// NOLINTEND(bugprone-reserved-identifier)

// To a little after that second of the Unix epoch.
static void set_wall_clock(int64_t second) {
    timespec now{};
    __real_clock_gettime(CLOCK_REALTIME, &now);
    if (is_frozen)
        now = frozen_times[CLOCK_REALTIME];
    wall_offset_ns = (second - skipped_s - now.tv_sec) * billion - now.tv_nsec;
    snprintf(time_namespace, sizeof time_namespace, "%d", getpid());
}

static void freeze_clocks() {
    for (const clockid_t clock : {CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_BOOTTIME})
        __real_clock_gettime(clock, &frozen_times[clock]);
    is_frozen = true;
}

int main(int argc, char **argv) {
    script.assign(argv, argv + argc);
    for (place = 1; place < script.size();) {
        const std::string verb = word();
        if (verb == "at")
            set_wall_clock(number());
        else if (verb == "freeze")
            freeze_clocks();
        else if (verb == "step") // the wall clock alone
            wall_offset_ns += number() * billion;
        else if (verb == "skip")
            skipped_s += number();
        else if (verb == "sleep")
            usleep(static_cast<useconds_t>(number()) * 1000);
        else if (verb == "touch")
            close(creat(word(), 0666));
        else if (verb == "await")
            await(word());
        else if (verb == "retitle")
            retitle(argv);
        else
            require(do_timing(verb) || do_stall(verb) || do_process(verb) || do_self_harm(verb) ||
                        do_trouble(verb),
                    verb.c_str());
    }
    return 0;
}
