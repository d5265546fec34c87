#include "os/wait.hpp"

#include "format/numbers.hpp"
#include "os/seccomp.hpp"
#include "os/system_calls.hpp"
#include "os/threads.hpp"

#include <poll.h>
#include <sys/select.h>
#include <sys/syscall.h>

namespace latmet::os {
namespace {

constexpr int max_attempts = 2;
constexpr size_t max_file_size = 159;
// Larger than that, so that a name which is too long is seen to be, and ends in "...".
constexpr size_t file_buffer_size = 176;

// A /proc that was mounted for another PID namespace numbers the threads differently.
bool proc_shares_our_ids() {
    ThreadStat own;
    return may_read_files() && read_stat(0, own) && own.id == thread_id();
}

// Reads the system call's number and first four arguments. Fails if the thread is in no system
// call.
bool read_arguments(uint32_t thread, uint64_t (&words)[5]) {
    char buffer[128];
    Fields fields(read_proc({thread, "syscall"}, {buffer, sizeof buffer}));
    for (uint64_t &word : words) {
        if (!fields.next_number(word))
            return false;
    }
    return true;
}

// Checks the `syscall` file on this thread, which is in `read` as it reads it. The file is denied
// after setuid, and under an emulator it has the numbers of another architecture.
bool proc_shares_our_system_calls() {
    uint64_t words[5];
    return read_arguments(0, words) && words[0] == SYS_read;
}

Text name_of_state(char state) {
    switch (state) {
    case 'R':
        return "running";
    case 'S':
    case 'I':
        return "sleeping";
    case 'D':
        return "disk";
    case 'T':
    case 't':
        return "stopped";
    default:
        return {};
    }
}

// Returns the descriptor in a list for poll, or -1 if there is not exactly one.
int only_polled(const OwnMemory &memory, uint64_t list, uint64_t count) {
    pollfd entries[8];
    const size_t size = static_cast<size_t>(count) * sizeof entries[0];
    if (count > 8 || memory.read(list, entries, size) != size)
        return -1;
    int only = -1;
    for (const pollfd &entry : Slice<pollfd>{entries, static_cast<size_t>(count)}) {
        if (entry.fd >= 0 && only >= 0 && entry.fd != only)
            return -1;
        only = greater(only, entry.fd);
    }
    return only;
}

// The same for select, whose arguments are a count and three sets, any of which may be null.
int only_selected(const OwnMemory &memory, const uint64_t (&words)[5]) {
    constexpr size_t word_bits = 8 * sizeof(long);
    const auto count = static_cast<uint32_t>(words[1]);
    const size_t size = (count + word_bits - 1) / word_bits * sizeof(long);
    int only = -1;
    for (size_t i = 2; i < 5; i++) {
        unsigned long set[FD_SETSIZE / word_bits] = {};
        if (count > FD_SETSIZE || (words[i] != 0 && memory.read(words[i], set, size) != size))
            return -1;
        for (uint32_t number = 0; number < count; number++) {
            if ((set[number / word_bits] >> number % word_bits & 1) == 0)
                continue;
            if (only >= 0 && only != static_cast<int>(number))
                return -1;
            only = static_cast<int>(number);
        }
    }
    return only;
}

} // namespace

Observer::Observer(Allocator allocator)
    : allocator_(allocator), sees_threads_(proc_shares_our_ids()),
      sees_system_calls_(sees_threads_ && proc_shares_our_system_calls()),
      memory_(sees_system_calls_ && may_seek()) {}

bool Observer::is_denied() const {
    if (!sees_threads_ || sees_system_calls_)
        return false;
    const int descriptor = open_proc({0, "syscall"});
    const File closer(descriptor);
    return descriptor == -EACCES;
}

// Makes valid UTF-8 of text from the kernel or the host. Text that does not fit ends in "...".
Text Observer::keep(Text text, size_t most) const {
    char buffer[max_file_size];
    Text kept = format::clean_marking_cut(text, {buffer, most});
    return !kept.empty() && allocator_.keep(kept) ? kept : Text();
}

void Observer::read_descriptor(uint32_t thread, int descriptor, Wait &wait) const {
    format::ShortString<15> name;
    name << "fd/" << format::Whole{static_cast<uint32_t>(descriptor)};
    char buffer[file_buffer_size];
    if (is_unfiltered())
        wait.file =
            keep(read_proc_link({thread, name.text()}, {buffer, sizeof buffer}), max_file_size);
    if (wait.file.empty() || wait.file.starts_with("socket:"))
        wait.descriptor = descriptor;
}

void Observer::read_system_call(uint32_t thread, Wait &wait) const {
    uint64_t words[5];
    if (!sees_system_calls_ || !read_arguments(thread, words))
        return;
    const SystemCall *call = find_system_call(words[0]);
    if (call == nullptr) {
        format::ShortString<20> number;
        wait.syscall = keep((number << format::Whole{words[0]}).text(), 20);
        return;
    }
    wait.syscall = call->name;
    if (call->subject == Subject::descriptor) {
        read_descriptor(thread, static_cast<int>(words[1]), wait);
        if (wait.syscall == "flock" || wait.syscall.starts_with("fcntl"))
            wait.locked_descriptor = static_cast<int>(words[1]);
    } else if (call->subject == Subject::poll_list) {
        wait.descriptor = only_polled(memory_, words[1], static_cast<uint32_t>(words[2]));
    } else if (call->subject == Subject::select_sets) {
        wait.descriptor = only_selected(memory_, words);
    } else if (call->subject == Subject::futex) {
        wait.futex = {words[1], static_cast<uint32_t>(words[2]), static_cast<uint32_t>(words[3])};
        wait.has_timeout = words[4] != 0;
    } else if (call->subject != Subject::none) {
        char path[file_buffer_size];
        const uint64_t address = words[call->subject == Subject::path_first ? 1 : 2];
        wait.file =
            keep({path, strnlen(path, memory_.read(address, path, sizeof path))}, max_file_size);
    }
}

Wait Observer::read_wait(uint32_t thread) const {
    Wait wait;
    ThreadStat stat;
    if (!sees_threads_ || !read_stat(thread, stat))
        return wait;
    wait.thread_name = keep(stat.name.text(), max_file_size);
    wait.state = name_of_state(stat.state);
    if (stat.state == 'R')
        return wait;
    char buffer[64];
    // wchan is "0" if the thread is running, or if the kernel does not tell.
    if (const Text function = read_proc({thread, "wchan"}, {buffer, sizeof buffer});
        function != "0")
        wait.wait = keep(function, 47);
    read_system_call(thread, wait);
    return wait;
}

// The files describe a single wait only if the thread's CPU clock stood still while they were read.
// If the thread keeps running in between, only its name and state are reported.
bool Observer::observe(uint32_t thread, Wait &wait, uint64_t &cpu_ns) const {
    if (!read_cpu_time(thread, cpu_ns))
        return false;
    for (int attempt = 0; attempt < max_attempts; attempt++) {
        const uint64_t before_ns = cpu_ns;
        wait = read_wait(thread);
        if (!read_cpu_time(thread, cpu_ns))
            return false;
        if (cpu_ns == before_ns || wait.is_running())
            return true;
    }
    const Wait mixed = wait;
    wait = {};
    wait.thread_name = mixed.thread_name;
    wait.state = mixed.state;
    return true;
}

} // namespace latmet::os
