#pragma once

#include <cstdint>
#include <memory>
#include <string>

struct gzFile_s;

namespace latmet::tool {

// Unpacks gzip, of any number of members, and passes anything else through.
class Unpacker {
public:
    // It leaves the descriptor open. `name` is for messages.
    Unpacker(int descriptor, std::string name);

    // Gives the count, which is 0 only at the end. Damage ends the data, and a failure is an Error.
    size_t read(char *buffer, size_t size);

    // From now on, what is read is also written to that descriptor, packed again if it was packed.
    // The copy is whole once `read` has given 0.
    void copy_to(int descriptor);

    bool is_compressed() const;
    // Once the data has ended: whether that was inside a member, and any other fault.
    bool was_cut() const { return was_cut_; }
    const std::string &damage() const { return damage_; }

private:
    using Stream = std::unique_ptr<gzFile_s, int (*)(gzFile_s *)>;

    void copy(const char *bytes, int count);
    bool other_data_follows() const;

    int descriptor_;
    std::string name_;
    Stream file_;
    Stream copy_;
    bool was_cut_ = false;
    std::string damage_;
};

} // namespace latmet::tool
