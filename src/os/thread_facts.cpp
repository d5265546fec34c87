#include "os/thread_facts.hpp"

#include "os/proc.hpp"
#include "os/time.hpp"

namespace latmet::os {
namespace {

// Room for the first 41 fields of `stat` at their longest.
constexpr size_t stat_size = 1024;
constexpr uint32_t largest_thread_id = 1U << 22;

// "ID (NAME) STATE ...", where the name may hold anything. See proc(5).
bool parse_stat(Text text, ThreadStat &stat) {
    const auto *opening = static_cast<const char *>(memchr(text.data, '(', text.size));
    const auto *closing = static_cast<const char *>(memrchr(text.data, ')', text.size));
    if (opening == nullptr || closing == nullptr || closing < opening)
        return false;
    Fields fields(Text{closing + 1, static_cast<size_t>(text.end() - closing - 1)});
    const Text state = fields.next();
    uint64_t id = 0;
    uint64_t nice = 0;
    uint64_t threads = 0;
    uint64_t policy = 0;
    if (!Fields(text).next_number(id) || !fields.skip(8).next_number(stat.major_faults) ||
        !fields.skip(6).next_number(nice) || !fields.next_number(threads) ||
        !fields.skip(20).next_number(policy))
        return false;
    stat.id = static_cast<uint32_t>(id);
    stat.name.set({opening + 1, static_cast<size_t>(closing - opening - 1)});
    stat.state = state[0];
    stat.nice = static_cast<int>(nice);
    stat.policy = static_cast<int>(policy);
    stat.threads = static_cast<uint32_t>(threads);
    return true;
}

} // namespace

bool read_stat(uint32_t thread, ThreadStat &stat) {
    char buffer[stat_size];
    return parse_stat(read_proc({thread, "stat"}, {buffer, sizeof buffer}), stat);
}

bool read_stat_of_main_thread(ThreadStat &stat) {
    char buffer[stat_size];
    return parse_stat(read_proc("/proc/self/stat", {buffer, sizeof buffer}), stat);
}

ThreadName read_thread_name(uint32_t thread) {
    char buffer[16];
    ThreadName name;
    name.set(read_proc({thread, "comm"}, {buffer, sizeof buffer}));
    return name;
}

ThreadName read_name_of_other(uint32_t thread) {
    ProcLines lines(open_proc_of_other({thread, "comm"}));
    ThreadName name;
    if (Text line; lines.next(line))
        name.set(line);
    return name;
}

bool read_runqueue_time(uint32_t thread, uint64_t &ns) {
    char buffer[64];
    Fields fields(read_proc({thread, "schedstat"}, {buffer, sizeof buffer}));
    // A kernel that does not keep the figures gives three zeros.
    uint64_t turns = 0;
    return fields.skip(1).next_number(ns) && fields.next_number(turns) && turns != 0;
}

bool read_cpu_time(uint32_t thread, uint64_t &ns) {
    const KeepErrno errno_kept;
    // The kernel's number for a thread's clock, as pthread_getcpuclockid makes it.
    const auto clock = static_cast<clockid_t>(~thread << 3 | 6);
    timespec time{};
    if (thread > largest_thread_id || clock_gettime(clock, &time) != 0)
        return false;
    ns = ns_of(time);
    return true;
}

} // namespace latmet::os
