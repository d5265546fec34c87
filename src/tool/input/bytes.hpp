#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct z_stream_s;

namespace latmet::tool {

// Fills part of a buffer and gives the count, which is 0 only at the end. It may throw an Error.
using ReadBytes = std::function<size_t(char *buffer, size_t size)>;

// Neither takes over what it is given.
ReadBytes bytes_of(std::string_view memory);
ReadBytes bytes_of(int descriptor, const std::string &name);

// Unpacks gzip, of any number of members, and passes anything else through.
class Unpacker {
public:
    explicit Unpacker(ReadBytes read);
    Unpacker(const Unpacker &) = delete;
    Unpacker &operator=(const Unpacker &) = delete;
    ~Unpacker();

    // Like ReadBytes. Damage ends the data.
    size_t read(char *buffer, size_t size);

    bool is_compressed() const { return stream_ != nullptr; }
    // Once the data has ended: whether that was inside a member, and any other fault.
    bool was_cut() const { return inside_member_; }
    const std::string &damage() const { return damage_; }

private:
    size_t unpack(char *buffer, size_t size);

    ReadBytes read_;
    std::string start_; // read to tell the kind, and not yet passed on
    std::unique_ptr<z_stream_s> stream_;
    std::vector<char> packed_;
    bool inside_member_ = false;
    std::string damage_;
};

} // namespace latmet::tool
