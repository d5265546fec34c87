// This process's hold on a run lock, and the note in it. Only the thread that publishes may use it,
// except for `interrupt`.
#pragma once

#include "os/mapped_lock.hpp"
#include "service/run_files.hpp"

namespace latmet::service {

class RunLock {
public:
    // As for os::MappedLock. A lock that is already taken stays so until the new one is.
    int take(int directory, Text stem);
    int check(int directory, Text stem) const;
    bool is_taken() const { return lock_.is_taken(); }
    void take_over(RunLock &other);
    void release();
    // For a fork child.
    void forget();

    void leave(Note note);
    bool can_hold_note() const { return lock_.can_store_word(); }

    // From any thread, while another may be held up in publishing: leaves the note, and returns
    // whether readers can see it. A note that `is_final` outlasts whatever that thread does next.
    bool interrupt(Note note, bool is_final);

private:
    void replace(const os::MappedLock &lock);

    os::MappedLock lock_;
    Note final_note_;
};

} // namespace latmet::service
