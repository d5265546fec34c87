#pragma once

#include "os/files.hpp"

namespace latmet::os {

// A file that appears whole or not at all, in a directory that is the user's and that no one
// sweeps. It has no name while it is written, so a kill leaves nothing. Where the file system or a
// seccomp filter rules that out it has a hidden one, which a later writer removes once it has not
// grown for 2 s.
class PendingFile : Guard {
public:
    explicit PendingFile(int directory);
    ~PendingFile();

    int error() const { return file_.error(); }
    int descriptor() const { return file_.descriptor(); }

    // Gives -EEXIST if the name is taken and it may not replace that. It can then be tried again.
    // After -ESTALE it has been taken for abandoned, and must be written anew.
    int put_in_place(const char *name, bool replaces);

private:
    int create();

    int directory_;
    FileName hidden_; // empty while it has no name, and once it is in place
    File file_;
};

} // namespace latmet::os
