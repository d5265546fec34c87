// The parts of the kernel's interface that musl's headers or an old glibc's lack. The values are
// the same on every architecture, except where an #if says otherwise.
#pragma once

#include <stdint.h>
#include <sys/syscall.h>

namespace latmet::os::kernel {

// futex(2)
constexpr uint32_t futex_wait = 0;
constexpr uint32_t futex_wake = 1;
constexpr uint32_t futex_wake_op = 5;
constexpr uint32_t futex_lock_pi = 6;
constexpr uint32_t futex_wait_bitset = 9;
constexpr uint32_t futex_lock_pi2 = 13;
constexpr uint32_t futex_private = 128;

// The operation of futex_wake_op that stores a value of 12 bits.
constexpr uint32_t futex_op_set(uint32_t value) {
    return (value & 0xfff) << 12;
}

// rename(2)
constexpr unsigned rename_noreplace = 1;

// close_range(2). A program that was built with old headers may run on a new kernel.
#if defined(SYS_close_range)
constexpr long close_range_number = SYS_close_range;
#elif defined(__alpha__) || defined(__ia64__) || defined(__mips__)
constexpr long close_range_number = -1; // these number their calls in their own way
#else
constexpr long close_range_number = 436;
#endif
constexpr unsigned close_range_unshare = 2;

// getdents64(2)
struct DirectoryEntry {
    uint64_t inode;
    int64_t offset;
    uint16_t size;
    uint8_t type;
    char name[256];
};

// statx(2)
constexpr unsigned statx_inode = 0x100;
constexpr unsigned statx_basic_stats = 0x7ff;

struct Statx {
    struct Time {
        int64_t sec;
        uint32_t nsec;
        uint32_t reserved;
    };
    uint32_t mask, block_size;
    uint64_t attributes;
    uint32_t links, user, group;
    uint16_t mode, reserved;
    uint64_t inode, size, blocks, attributes_mask;
    Time accessed, born, changed, modified;
    uint32_t special_major, special_minor, device_major, device_minor;
    uint64_t later[14];
};
static_assert(sizeof(Statx) == 256);

} // namespace latmet::os::kernel
