#include "os/wait.hpp"

#include "format/numbers.hpp"
#include "os/seccomp.hpp"
#include "os/system_calls.hpp"
#include "os/threads.hpp"

#include <sys/syscall.h>

namespace latmet::os {
namespace {

constexpr int max_attempts = 2;
// Larger than Wait::file, so that a name which is too long is seen to be, and ends in "...".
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

void read_descriptor(uint32_t thread, uint64_t descriptor, Wait &wait) {
    format::ShortString<15> name;
    name << "fd/" << format::Whole{static_cast<uint32_t>(descriptor)};
    char buffer[file_buffer_size];
    if (is_unfiltered())
        wait.file.set(read_proc_link({thread, name.text()}, {buffer, sizeof buffer}));
}

void read_path(const OwnMemory &memory, uint64_t address, Wait &wait) {
    char buffer[file_buffer_size];
    wait.file.set({buffer, strnlen(buffer, memory.read(address, buffer, sizeof buffer))});
}

} // namespace

Observer::Observer()
    : sees_threads_(proc_shares_our_ids()),
      sees_system_calls_(sees_threads_ && proc_shares_our_system_calls()),
      memory_(sees_system_calls_ && may_seek()) {}

void Observer::read_system_call(uint32_t thread, Wait &wait) const {
    uint64_t words[5];
    if (!sees_system_calls_ || !read_arguments(thread, words))
        return;
    const SystemCall *call = find_system_call(words[0]);
    if (call == nullptr) {
        format::ShortString<20> number;
        wait.syscall.set((number << format::Whole{words[0]}).text());
        return;
    }
    wait.syscall.set(call->name);
    if (call->subject == Subject::descriptor) {
        read_descriptor(thread, words[1], wait);
    } else if (call->subject == Subject::futex) {
        wait.futex = {words[1], static_cast<uint32_t>(words[2]), static_cast<uint32_t>(words[3])};
        wait.has_timeout = words[4] != 0;
    } else if (call->subject != Subject::none) {
        read_path(memory_, words[call->subject == Subject::path_first ? 1 : 2], wait);
    }
}

Wait Observer::read_wait(uint32_t thread) const {
    Wait wait;
    ThreadStat stat;
    if (!sees_threads_ || !read_stat(thread, stat))
        return wait;
    wait.thread_name = stat.name;
    wait.state = name_of_state(stat.state);
    if (stat.state == 'R')
        return wait;
    char buffer[64];
    // wchan is "0" if the thread is running, or if the kernel does not tell.
    if (const Text function = read_proc({thread, "wchan"}, {buffer, sizeof buffer});
        function != "0")
        wait.function.set(function);
    read_system_call(thread, wait);
    return wait;
}

// The files describe a single wait only if the thread's CPU clock stood still while they were read.
// If the thread keeps running in between, only its name and state are reported.
bool Observer::look_at(uint32_t thread, Wait &wait, uint64_t &cpu_ns) const {
    if (!read_cpu_time(thread, cpu_ns))
        return false;
    for (int attempt = 0; attempt < max_attempts; attempt++) {
        const uint64_t before_ns = cpu_ns;
        wait = read_wait(thread);
        if (!read_cpu_time(thread, cpu_ns))
            return false;
        if (cpu_ns == before_ns || wait.state == "running")
            return true;
    }
    const Wait mixed = wait;
    wait = {};
    wait.thread_name = mixed.thread_name;
    wait.state = mixed.state;
    return true;
}

} // namespace latmet::os
