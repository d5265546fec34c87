// The code that this process has mapped, and ways to read it that cannot fault.
#pragma once

#include "os/files.hpp"

namespace latmet::os {

// Copies this process's memory up to the first byte that is not mapped, and returns the number of
// bytes. A signal handler may call it.
size_t copy_own_memory(uint64_t address, void *to, size_t size);

// Returns false unless all of the value's bytes are mapped.
template <class T>
bool read_own(uint64_t address, T &value) {
    memset(&value, 0, sizeof value); // for memory checkers
    return copy_own_memory(address, &value, sizeof value) == sizeof value;
}

// An executable mapping of a file, or the vDSO.
struct CodeMapping {
    uint64_t start = 0;
    uint64_t end = 0;
    uint64_t file_offset = 0;
    uint64_t header = 0; // where the file's first page is mapped
    uint64_t inode = 0;
    Text path; // ends in " (deleted)" if the file has been removed or replaced

    // Whether it is glibc's own code.
    bool is_libc() const;
};

// In the order of their addresses. It visits none without /proc.
void for_each_code_mapping(void (*visit)(const CodeMapping &mapping, void *arg), void *arg);

// An image is a private, writable mapping that no child inherits. Only the pages that are used
// become resident, also under mlockall. The result is empty on failure, which includes a library
// that was replaced on disk.
Slice<char> map_file_of(const CodeMapping &mapping);
Slice<char> map_blank_image(size_t size);
void unmap_image(Slice<char> image);

// Whether paths still lead where they led when the program was loaded, as they do not after chroot.
bool root_is_unchanged();

} // namespace latmet::os
