#include "service/run_files.hpp"

#include "format/numbers.hpp"
#include "os/mapped_lock.hpp"

#include <fcntl.h>
#include <sys/stat.h>

namespace latmet::service {
namespace {

constexpr size_t max_encoded_name_size = 150;

bool is_plain(char byte) {
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
           (byte >= '0' && byte <= '9') || byte == '-' || byte == '_';
}

} // namespace

void put_name(format::Output &out, Text name) {
    format::ShortString<max_encoded_name_size> encoded;
    for (const char byte : name) {
        if (is_plain(byte))
            encoded << byte;
        else
            encoded << '%' << format::Hex{static_cast<unsigned char>(byte), 2};
    }
    out << encoded.text();
}

void put_stem(format::Output &out, const stats::Source &source, uint32_t uid) {
    put_name(out, source.name);
    out << '.' << format::Whole{source.pid} << '.' << format::Whole{uid} << '.' << source.run;
}

int open_run_file(int directory, Text stem, Text ending) {
    return os::open_file(directory, RunFileName(stem, ending).terminated(),
                         O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
}

int replace_run_file(int directory, Text stem, Text ending, int (*write)(int descriptor, void *arg),
                     void *arg) {
    return os::replace_file(directory, RunFileName(stem, ending).terminated(),
                            RunFileName(stem, temporary_ending).terminated(), write, arg);
}

void remove_run_files(int directory, Text stem) {
    // A snapshot with no lock would read as a crash.
    const int error = os::remove_file(directory, RunFileName(stem, snapshot_ending).terminated());
    if (error != 0 && error != -ENOENT)
        return;
    const Text other_endings[] = {temporary_ending, settings_ending, lock_ending};
    for (const Text ending : other_endings)
        os::remove_file(directory, RunFileName(stem, ending).terminated());
}

Text why_settings_are_refused(const os::FileStatus &status, uint32_t uid) {
    if (!S_ISREG(status.mode))
        return "it is not a regular file";
    if (status.owner != uid && status.owner != 0)
        return "it belongs to another user";
    if ((status.mode & (S_IWGRP | S_IWOTH)) != 0)
        return "other users can write to it";
    return status.size > max_live_settings_size ? "it is larger than 64 KiB" : "";
}

bool is_lock_held(int directory, Text stem) {
    return os::is_locked(os::File(open_run_file(directory, stem, lock_ending)));
}

LockState state_of_lock(int directory, Text stem) {
    const os::File lock(open_run_file(directory, stem, lock_ending));
    LockState found{lock.error() != -ENOENT, os::is_locked(lock), false, {}};
    uint32_t word = 0;
    const long size =
        lock.error() != 0
            ? 0
            : os::read_file(lock.descriptor(), {reinterpret_cast<char *>(&word), sizeof word});
    found.has_note = size == sizeof word;
    // Without its note, a run that has ended cannot be told from one that has crashed.
    found.is_held = found.is_held || size < 0;
    // The word is in its writer's byte order, and a note has only its two low bytes.
    if (word > UINT16_MAX)
        word = __builtin_bswap32(word);
    if (word >> 8 <= Note::moved)
        found.note = {static_cast<Note::Kind>(word >> 8), static_cast<uint8_t>(word)};
    return found;
}

uint64_t last_written_ns(int directory, Text stem) {
    os::FileStatus status;
    if (os::status_of(directory, RunFileName(stem, snapshot_ending).terminated(), status) != 0)
        os::status_of(directory, RunFileName(stem, lock_ending).terminated(), status);
    return status.modified_ns;
}

} // namespace latmet::service
