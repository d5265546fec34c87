// Files, through bare system calls. They are no cancellation points, take none of libc's locks and
// allocate nothing. Each gives 0 or more, or a negative errno; descriptors are close-on-exec.
// `health` counts each that fails.
#pragma once

#include "format/output.hpp"
#include "os/guards.hpp"

namespace latmet::os {

using Path = format::ShortString<2400>;
using FileName = format::ShortString<255>;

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
    uint32_t owner = 0;
    uint32_t mode = 0;
    uint64_t device = 0;

    bool is_same_file(const FileStatus &other) const {
        return inode == other.inode && device == other.device;
    }
};

// `directory` is a descriptor or AT_FDCWD throughout.
int open_file(int directory, const char *name, int flags, unsigned mode = 0);
// Replaces whatever has that name, and never follows a link.
int create_file(int directory, const char *name, int access);
int remove_file(int directory, const char *name);
int remove_directory(int directory, const char *name);
// `flags` are those of renameat2.
int rename_file(int directory, const char *from, const char *to, unsigned flags = 0);
// With its missing parents.
int make_directory(int directory, Text path, unsigned mode);
// Of a link itself. An empty name stands for `directory`, which may then be any descriptor.
int status_of(int directory, const char *name, FileStatus &status);
// Whether a number that someone else may have closed still stands for that file.
bool is_open_on(int descriptor, const FileStatus &file);
int lock_file(int descriptor, int operation);

// Gives the number of bytes, which is less than the buffer's size only at the end of the file.
long read_file(int descriptor, Slice<char> buffer);

// An Output::Drain whose `arg` points to a descriptor. It copes with short writes and EINTR, waits
// for a non-blocking descriptor while that makes progress, and raises no signal.
int write_all(const char *data, size_t size, void *descriptor);

// As replace_file's `write`, with `text` pointing to a Text.
int write_text(int descriptor, void *text);

// Has `write` fill the file `temporary`, then renames that, so a reader never sees a part.
int replace_file(int directory, const char *name, const char *temporary,
                 int (*write)(int descriptor, void *arg), void *arg);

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

// The names in a directory at one instant, so that a file that is being replaced is not missed.
int list_directory(int directory, Allocator allocator, Slice<Text> &names);

// Gives the calling thread an empty table of descriptors of its own, where the kernel can. The host
// can then close or inherit none of that thread's files, and its numbers never meet the host's.
void detach_descriptors();

// What an errno means, in English whatever the locale.
Text describe_error(int error);

} // namespace latmet::os
