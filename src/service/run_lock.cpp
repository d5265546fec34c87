#include "service/run_lock.hpp"

#include "os/lock.hpp"

namespace latmet::service {
namespace {

// Keeps `interrupt` apart from each change to a RunLock. It is never held while a file is opened.
constinit os::Lock mutex;
constexpr uint64_t mutex_patience_ns = 100 * millisecond;

} // namespace

int RunLock::take(int directory, Text stem) {
    os::MappedLock fresh;
    const int error = fresh.take(directory, RunFileName(stem, lock_ending).terminated());
    if (fresh.is_taken())
        replace(fresh);
    return error;
}

int RunLock::check(int directory, Text stem) const {
    return lock_.check(directory, RunFileName(stem, lock_ending).terminated());
}

void RunLock::take_over(RunLock &other) {
    replace(other.lock_);
    const os::LockGuard guard(mutex);
    other.lock_ = {};
}

void RunLock::release() {
    replace({});
}

void RunLock::replace(const os::MappedLock &lock) {
    os::MappedLock old = lock_;
    {
        const os::LockGuard guard(mutex);
        lock_ = lock;
        if (final_note_.kind != Note::none)
            lock_.store_word(final_note_.word());
    }
    old.release();
}

void RunLock::forget() {
    lock_.forget();
    final_note_ = {};
}

void RunLock::leave(Note note) {
    const os::LockGuard guard(mutex);
    if (final_note_.kind == Note::none)
        lock_.store_word(note.word());
}

// A signal handler may have interrupted the holder of the mutex, so this does not wait for long.
bool RunLock::interrupt(Note note, bool is_final) {
    if (!os::poll_until(os::monotonic_ns() + mutex_patience_ns, [] { return mutex.try_lock(); }))
        return false;
    if (is_final)
        final_note_ = note;
    lock_.store_word(note.word());
    const bool is_visible = lock_.can_store_word();
    mutex.unlock();
    return is_visible;
}

} // namespace latmet::service
