#pragma once

#include "os/files.hpp"

#include <memory>
#include <string>
#include <string_view>

namespace latmet::tool {

// A recording that stays readable as it grows: it ends in a whole snapshot after each append, also
// one that failed, and with a .gz name each append is a gzip member of its own.
class RecordingFile {
public:
    // An empty path or "-" is standard output. A file that is no recording is refused.
    explicit RecordingFile(const std::string &path);

    // If the file has been renamed or removed, as by logrotate, it goes on with a new one.
    void append(std::string_view lines);

private:
    void open();
    bool has_lost_its_name() const;
    void prepare_end();

    std::string path_;
    std::unique_ptr<os::File> file_;
    bool is_own_file_ = false;
};

} // namespace latmet::tool
