#include "os/process.hpp"

#include "format/numbers.hpp"
#include "os/atomic.hpp"
#include "os/proc.hpp"
#include "os/time.hpp"

#include <sys/auxv.h>

namespace latmet::os {
namespace {

constexpr uint64_t exiting = 0x4;              // PF_EXITING
constexpr uint64_t forked_without_exec = 0x40; // PF_FORKNOEXEC

// SipHash-2-4 of an empty message. libc makes its stack canary from the bytes of AT_RANDOM, so the
// result must not reveal the key.
uint64_t keyed_hash(const uint64_t (&key)[2]) {
    uint64_t v[] = {key[0] ^ 0x736f6d6570736575, key[1] ^ 0x646f72616e646f6d,
                    key[0] ^ 0x6c7967656e657261, key[1] ^ 0x7465646279746573};
    const auto rotated = [](uint64_t word, int bits) { return word << bits | word >> (64 - bits); };
    const auto mix = [&](size_t into, size_t from, int bits) {
        v[into] += v[from];
        v[from] = rotated(v[from], bits) ^ v[into];
    };
    for (int round = 0; round < 6; round++) {
        v[2] ^= round == 2 ? 0xff : 0;
        mix(0, 1, 13);
        v[0] = rotated(v[0], 32);
        mix(2, 3, 16);
        mix(0, 3, 21);
        mix(2, 1, 17);
        v[2] = rotated(v[2], 32);
    }
    return v[0] ^ v[1] ^ v[2] ^ v[3];
}

uint32_t hash_of_boot_id() {
    static constinit Atomic<uint32_t> known;
    if (const uint32_t hash = known.load_relaxed())
        return hash;
    char buffer[40];
    const Text boot = read_proc("/proc/sys/kernel/random/boot_id", {buffer, sizeof buffer});
    if (!boot.empty())
        known.store_relaxed(hash_of(boot));
    return hash_of(boot);
}

uint64_t token_of(uint64_t pid, uint64_t started_ticks) {
    return keyed_hash({pid << 32 | hash_of_boot_id(), started_ticks});
}

} // namespace

bool read_process(uint64_t pid, Process &process) {
    ProcPath path;
    if (pid == 0)
        path << "/proc/self/stat";
    else
        path << "/proc/" << format::Whole{pid} << "/stat";
    char buffer[512];
    const Text line = read_proc(path.terminated(), {buffer, sizeof buffer});
    size_t close = line.size;
    while (close > 0 && line[close - 1] != ')')
        close--;
    const Text pid_text = Fields(line).next();
    Fields fields(line.after(close));
    uint64_t flags = 0;
    uint64_t ticks = 0;
    process = {};
    if (!Fields(pid_text).next_number(process.pid) ||
        !fields.skip(1).next_number(process.parent_pid) || !fields.next_number(process.group) ||
        !fields.next_number(process.session) || !fields.skip(2).next_number(flags) ||
        !fields.skip(12).next_number(ticks))
        return false;
    const uint64_t since_boot_ns = ticks * (second / greater(getauxval(AT_CLKTCK), 1UL));
    process.started_ns = wall_ns() - read_clock(CLOCK_BOOTTIME) + since_boot_ns;
    process.token = token_of(process.pid, ticks);
    process.command = hash_of(line.first(close).after(pid_text.size));
    process.is_only_forked = (flags & forked_without_exec) != 0;
    process.is_ending = (flags & exiting) != 0;
    return true;
}

uint64_t exec_token() {
    uint64_t key[2] = {};
    const auto *random = pointer_in<const void>(getauxval(AT_RANDOM));
    if (random == nullptr)
        return 0;
    memcpy(key, random, sizeof key);
    return keyed_hash(key);
}

bool process_lives(uint64_t pid, uint64_t token) {
    Process process;
    return pid != 0 && read_process(pid, process) && process.token == token && !process.is_ending;
}

} // namespace latmet::os
