// Streams the snapshots of a recording, holding one at a time.
#pragma once

#include "tool/base/error.hpp"
#include "tool/input/unpacker.hpp"
#include "tool/model/snapshot.hpp"

#include <optional>

namespace latmet::tool {

struct EmptyInput : Error {
    using Error::Error;
};

class Reader {
public:
    // A recording starts with a hole, which reads as zeros, if logrotate truncated it while a shell
    // was redirecting to it. The hole is as long as the file was, so it has no limit.
    enum class Hole { possible, impossible };

    // `name` is for messages. The descriptor stays the caller's.
    Reader(std::string name, int descriptor, Hole hole = Hole::possible);

    void copy_to(int descriptor) { bytes_.copy_to(descriptor); }

    // Gives false at the end. It reuses the memory of `snapshot`. Bad input, and input with no
    // whole snapshot, is an Error with the name, line and cause.
    bool next(Snapshot &snapshot);

    // Where a crash cut the last snapshot short, once `next` has given false.
    struct Cut {
        uint64_t line;
        uint64_t offset; // in the unpacked bytes
    };
    const std::optional<Cut> &cut() const { return cut_; }
    void warn_if_cut() const;
    uint64_t unpacked_size() const { return dropped_ + end_; } // so far
    bool is_compressed() const { return bytes_.is_compressed(); }

private:
    bool fill();
    bool has(size_t count);
    std::string_view pending() const { return {buffer_.data() + begin_, end_ - begin_}; }
    bool skip_blanks();
    void skip_zeros();
    void check_filler() const;
    std::optional<size_t> measure_object();
    bool finish();
    [[noreturn]] void fail(const std::string &cause, uint64_t lines_further = 0) const;

    std::string name_;
    Unpacker bytes_;
    std::vector<char> buffer_; // a NUL and the parser's padding follow the pending bytes
    size_t begin_ = 0;
    size_t end_ = 0;
    uint64_t dropped_ = 0;      // bytes that came before the buffer
    uint64_t filler_began_ = 0; // where the last snapshot, or the hole, ended
    uint64_t line_ = 1;
    uint64_t lines_in_object_ = 0;
    bool may_have_hole_;
    bool ended_ = false;
    bool found_any_ = false;
    std::optional<Cut> cut_;
};

} // namespace latmet::tool
