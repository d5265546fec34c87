#include "service/silence.hpp"

#include "os/lock.hpp"
#include "os/threads.hpp"
#include "os/user.hpp"
#include "service/thread_note.hpp"

namespace latmet::service {
namespace {

// A hung file system can hold it for good, so no one waits for it.
constinit os::Lock destination_lock;
constinit Destination known_destination{};
constinit bool may_make_directory;
constinit os::Atomic<bool> has_destination;
constinit os::Atomic<uint32_t> thread_note;

} // namespace

void remember_destination(const Destination &destination, bool has_published) {
    const os::TryLockGuard guard(destination_lock);
    if (!guard.is_held())
        return;
    known_destination = destination;
    may_make_directory = !has_published;
    has_destination.store_relaxed(true);
}

void forget_destination() {
    has_destination.store_relaxed(false);
    thread_note.store_relaxed(0);
}

int leave_gap_for_this_run() {
    const os::TryLockGuard guard(destination_lock);
    if (!guard.is_held() || !has_destination.load_relaxed())
        return -EAGAIN;
    const os::OnlyAsUser only_as_user(known_destination.uid, os::GuardedCalls::making_directories,
                                      0);
    const int error = known_destination.leave_gap();
    const bool has_made_directory = error == -ENOENT && may_make_directory &&
                                    os::File(known_destination.open_or_make()).error() == 0;
    return has_made_directory ? known_destination.leave_gap() : error;
}

void set_thread_note(uint8_t error, const Destination &destination) {
    const uint32_t hash = hash_of_directory(destination.is_default ? "" : destination.directory);
    thread_note.store_relaxed(error != 0 ? uint32_t{error} << directory_hash_bits | hash : 0);
}

void show_thread_note(uint32_t &shown, const char *usual_name) {
    const uint32_t note = thread_note.load_relaxed();
    if (note == shown)
        return;
    shown = note;
    format::ShortString<15> name;
    name << thread_note_prefix << format::Hex{note, thread_note_digits};
    os::name_this_thread(note != 0 ? name.terminated() : usual_name);
}

} // namespace latmet::service
