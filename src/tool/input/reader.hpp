// Streams the snapshots of a recording, holding one at a time.
#pragma once

#include "tool/base/error.hpp"
#include "tool/input/unpacker.hpp"
#include "tool/model/snapshot.hpp"

#include <optional>

namespace latmet::tool {

constexpr size_t max_snapshot_size = size_t{256} << 20;

struct EmptyInput : Error {
    using Error::Error;
};

class Reader {
public:
    // `name` is for messages. The descriptor stays the caller's.
    Reader(std::string name, int descriptor);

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
    std::optional<size_t> measure_object();
    bool finish();
    [[noreturn]] void fail(const std::string &cause, uint64_t lines_further = 0) const;

    std::string name_;
    Unpacker bytes_;
    std::vector<char> buffer_; // a NUL and the parser's padding follow the pending bytes
    size_t begin_ = 0;
    size_t end_ = 0;
    uint64_t dropped_ = 0; // bytes that came before the buffer
    uint64_t line_ = 1;
    uint64_t lines_in_object_ = 0;
    bool ended_ = false;
    bool found_any_ = false;
    std::optional<Cut> cut_;
};

} // namespace latmet::tool
