// A file that appears whole or not at all, in a directory of the user's that latmet never cleans.
//
// The file is written with no name (O_TMPFILE), so a kill leaves nothing behind. If the file system
// or a seccomp filter rules that out, the file has a hidden name instead. A later writer removes
// any hidden file that has not changed for 2 s.
#pragma once

#include "os/files.hpp"

namespace latmet::os {

class PendingFile : Guard {
public:
    explicit PendingFile(int directory);
    ~PendingFile();

    int error() const { return file_.error(); }
    int descriptor() const { return file_.descriptor(); }

    // Gives the file its name. Returns -EEXIST if the name is taken and `replaces` is false; the
    // caller may then try another. Returns -ESTALE if a later writer has removed the hidden file;
    // the caller must then start again.
    int put_in_place(const char *name, bool replaces);

private:
    int create();

    int directory_;
    FileName hidden_; // empty while it has no name, and once it is in place
    File file_;
};

} // namespace latmet::os
