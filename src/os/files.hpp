// Files and directories. Functions follow the rules in README.md, and a `directory` is a descriptor
// or AT_FDCWD.
#pragma once

#include "format/output.hpp"
#include "os/guards.hpp"

namespace latmet::os {

using Path = format::ShortString<2400>;
using FileName = format::ShortString<255>;

// Owns a descriptor, and closes it.
class File : Guard {
public:
    // Takes over a descriptor, or holds the negative errno of a failure to open one.
    explicit File(int descriptor) : descriptor_(descriptor) {}
    ~File() { close(); }

    int descriptor() const { return descriptor_; }
    int error() const { return descriptor_ < 0 ? descriptor_ : 0; }
    int close();
    // Hands the descriptor over to the caller.
    int keep() {
        const int kept = descriptor_;
        descriptor_ = -EBADF;
        return kept;
    }

private:
    int descriptor_;
};

struct FileStatus {
    uint64_t inode = 0;
    uint64_t size = 0;
    uint64_t modified_ns = 0; // since the Unix epoch
    uint64_t changed_ns = 0;  // the same, but a rename counts too
    uint32_t owner = 0;
    uint32_t mode = 0;
    uint64_t device = 0;

    bool is_same_file(const FileStatus &other) const {
        return inode == other.inode && device == other.device;
    }
};

// The mode of every published file. Its sticky bit tells systemd-tmpfiles never to remove the file
// for its age.
constexpr unsigned lasting_file_mode = 01644;

int open_file(int directory, const char *name, int flags, unsigned mode = 0);
// Creates a new file, after removing whatever has that name. It never follows a link.
int create_file(int directory, const char *name, int access, unsigned mode = lasting_file_mode);
int remove_file(int directory, const char *name);
int remove_directory(int directory, const char *name);
// `flags` are those of renameat2.
int rename_file(int directory, const char *from, const char *to, unsigned flags = 0);
// Makes any missing parents too, with mode 0755.
int make_directory(int directory, Text path, unsigned mode);
// Does not follow a link. An empty name stands for `directory`, which may then be any descriptor.
int status_of(int directory, const char *name, FileStatus &status);
// Whether `descriptor` still refers to `file`. The host may have closed it and reused the number.
bool is_open_on(int descriptor, const FileStatus &file);
int lock_file(int descriptor, int operation);

// Returns the number of bytes read, which is less than the buffer's size only at the end of the
// file.
long read_file(int descriptor, Slice<char> buffer);

// An Output::Drain whose `arg` points to a descriptor. It continues after short writes, waits for a
// non-blocking descriptor as long as that makes progress, and raises neither SIGPIPE nor SIGXFSZ.
int write_all(const char *data, size_t size, void *descriptor);

// A `write` function for replace_file. `text` points to a Text.
int write_text(int descriptor, void *text);

// Calls `write` to fill the file `temporary`, and renames that to `name`. So a reader never sees a
// partial file.
int replace_file(int directory, const char *name, const char *temporary,
                 int (*write)(int descriptor, void *arg), void *arg,
                 unsigned mode = lasting_file_mode);

// Lists a directory with no allocation. It may miss a file that is replaced meanwhile.
class DirectoryReader {
public:
    explicit DirectoryReader(int directory);
    // The next entry's name, or null.
    const char *next();

private:
    File file_;
    alignas(8) char buffer_[2048];
    size_t size_ = 0;
    size_t offset_ = 0;
};

// Lists a directory as it was at one instant, so that a file that is being replaced is not missed.
int list_directory(int directory, Allocator allocator, Slice<Text> &names);

// Gives the calling thread its own, empty table of descriptors, if the kernel has close_range. The
// host can then neither close that thread's files nor pass them to a child.
void detach_descriptors();

// What an errno means, in English whatever the locale. If memory is short because the host has
// locked its own, the text for ENOMEM names that limit.
Text describe_error(int error);
// Names the limit behind an error of mmap, and how to raise it.
Text describe_refusal(int error);

} // namespace latmet::os
