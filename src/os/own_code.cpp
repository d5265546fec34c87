#include "os/own_code.hpp"

#include "os/atomic.hpp"
#include "os/proc.hpp"
#include "os/threads.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

namespace latmet::os {
namespace {

// O_NONBLOCK, since a FIFO may have taken the file's place.
int open_without_counting(const char *path) {
    const KeepErrno errno_kept;
    constexpr int flags = O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
    const long descriptor = syscall(SYS_openat, AT_FDCWD, path, flags | O_LARGEFILE);
    return descriptor >= 0 ? static_cast<int>(descriptor) : -errno;
}

// Takes a hexadecimal number, and the character after it, off `text`.
uint64_t take_hexadecimal(Text &text) {
    uint64_t value = 0;
    for (; !text.empty() && text[0] != ' ' && text[0] != '-'; text = text.after(1))
        value = value * 16 + static_cast<uint64_t>(text[0] - (text[0] <= '9' ? '0' : 'a' - 10));
    text = text.after(1);
    return value;
}

// "START-END rwxp OFFSET DEVICE INODE   PATH". Returns whether the mapping is executable.
bool parse_code_mapping(Text line, CodeMapping &mapping) {
    mapping.start = take_hexadecimal(line);
    mapping.end = take_hexadecimal(line);
    const bool is_executable = line.after(2).starts_with("x");
    line = line.after(5);
    mapping.file_offset = take_hexadecimal(line);
    Fields fields(line);
    fields.skip(1).next_number(mapping.inode);
    const Text word = fields.next();
    mapping.path = line.after(static_cast<size_t>(word.data - line.data));
    return is_executable;
}

class MappingList {
public:
    MappingList(void (*visit)(const CodeMapping &, void *), void *arg) : visit_(visit), arg_(arg) {}

    // Returns whether the file had any line.
    bool read(const char *path) {
        const File file(open_without_counting(path));
        char buffer[1024];
        format::ShortString<1023> line;
        bool has_lines = false;
        long size = 0;
        while (file.error() == 0 &&
               (size = read_file(file.descriptor(), {buffer, sizeof buffer})) > 0) {
            has_lines = true;
            for (const char byte : Text(buffer, static_cast<size_t>(size))) {
                if (byte != '\n') {
                    line << byte;
                    continue;
                }
                take_line(line.text());
                line.clear();
            }
        }
        return has_lines;
    }

private:
    void take_line(Text line) {
        CodeMapping mapping;
        const bool is_executable = parse_code_mapping(line, mapping);
        if (mapping.inode == 0 && mapping.path != "[vdso]")
            return;
        if (mapping.file_offset == 0) {
            header_ = mapping.start;
            headers_inode_ = mapping.inode;
        }
        mapping.header = header_;
        if (is_executable && mapping.inode == headers_inode_)
            visit_(mapping, arg_);
    }

    void (*visit_)(const CodeMapping &, void *);
    void *arg_;
    uint64_t header_ = 0;
    uint64_t headers_inode_ = 0;
};

// Only the low half of an inode's number is compared, since overlayfs may mark the high half.
bool is_file_of(const CodeMapping &mapping, const File &file, FileStatus &status) {
    return file.error() == 0 && status_of(file.descriptor(), "", status) == 0 &&
           static_cast<uint32_t>(status.inode) == static_cast<uint32_t>(mapping.inode);
}

int open_path_of(const CodeMapping &mapping) {
    if (mapping.inode == 0)
        return -ENOENT;
    format::ShortString<1023> path;
    path << mapping.path;
    return open_without_counting(path.terminated());
}

// mlockall would make an accessible mapping resident at once.
Slice<char> map_image(int descriptor, size_t size) {
    const KeepErrno errno_kept;
    const int flags = MAP_PRIVATE | MAP_NORESERVE | (descriptor < 0 ? MAP_ANONYMOUS : 0);
    void *image = mmap(nullptr, size, PROT_NONE, flags, descriptor, 0);
    if (image == MAP_FAILED)
        return {};
    munlock(image, size);
    madvise(image, size, MADV_DONTFORK);
    if (mprotect(image, size, PROT_READ | PROT_WRITE) == 0)
        return {static_cast<char *>(image), size};
    munmap(image, size);
    return {};
}

} // namespace

size_t copy_own_memory(uint64_t address, void *to, size_t size) {
    const KeepErrno errno_kept;
    const iovec local{to, size};
    const iovec remote{pointer_in<void>(address), size};
    // The process's own ID would not do once `main` has called pthread_exit.
    const long copied = syscall(SYS_process_vm_readv, thread_id(), &local, 1L, &remote, 1L, 0L);
    if (copied < 0 && (errno == ENOSYS || errno == EPERM))
        return OwnMemory(true).read(address, to, size);
    return static_cast<size_t>(greater(copied, 0L));
}

bool CodeMapping::is_libc() const {
    const auto *slash = static_cast<const char *>(memrchr(path.data, '/', path.size));
    const Text name = slash != nullptr ? path.after(static_cast<size_t>(slash - path.data)) : path;
    return name.starts_with("/libc.so") || name.starts_with("/libc-2.") ||
           name.starts_with("/libpthread");
}

// An emulator answers for its guest only at the first path, which is empty once `main` has called
// pthread_exit.
void for_each_code_mapping(void (*visit)(const CodeMapping &mapping, void *arg), void *arg) {
    MappingList list(visit, arg);
    if (!list.read("/proc/self/maps"))
        list.read("/proc/thread-self/maps");
}

// The link `exe` opens the program even after that has been replaced.
Slice<char> map_file_of(const CodeMapping &mapping) {
    const bool is_replaced = mapping.path.ends_with(" (deleted)");
    const File file(is_replaced ? open_without_counting("/proc/thread-self/exe")
                                : open_path_of(mapping));
    FileStatus status;
    if (!is_file_of(mapping, file, status))
        return {};
    return map_image(file.descriptor(), static_cast<size_t>(status.size));
}

Slice<char> map_blank_image(size_t size) {
    return map_image(-1, size);
}

void unmap_image(Slice<char> image) {
    if (!image.empty())
        munmap(image.data, image.size);
}

// libc is the witness. Once it has been upgraded on disk, any other mapped file will do.
bool root_is_unchanged() {
    struct Witnesses {
        bool libc_was_replaced = false;
        bool libc_is_in_place = false;
        bool any_is_in_place = false;
    } found;
    for_each_code_mapping(
        [](const CodeMapping &mapping, void *arg) {
            auto &witnesses = *static_cast<Witnesses *>(arg);
            const bool is_needed = mapping.is_libc() || !witnesses.any_is_in_place;
            FileStatus status;
            const bool is_in_place =
                is_needed && is_file_of(mapping, File(open_path_of(mapping)), status);
            witnesses.any_is_in_place = witnesses.any_is_in_place || is_in_place;
            if (mapping.is_libc()) {
                witnesses.libc_is_in_place = is_in_place;
                witnesses.libc_was_replaced = mapping.path.ends_with(" (deleted)");
            }
        },
        &found);
    return found.libc_is_in_place || (found.libc_was_replaced && found.any_is_in_place);
}

} // namespace latmet::os
