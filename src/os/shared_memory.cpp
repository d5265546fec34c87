#include "os/shared_memory.hpp"

#include "os/proc.hpp"

namespace latmet::os {
namespace {

struct MapsLine {
    uint64_t begin = 0;
    uint64_t end = 0;
    SharedByte first;
};

// "BEGIN-END rw-s OFFSET MAJOR:MINOR INODE PATH". See proc(5).
bool parse_mapping(Text line, MapsLine &mapping) {
    Fields fields(line);
    Fields range(fields.next(), '-');
    const bool is_shared = fields.next().ends_with("s");
    SharedByte &first = mapping.first;
    if (!range.next_hexadecimal(mapping.begin) || !range.next_hexadecimal(mapping.end) ||
        !fields.next_hexadecimal(first.offset))
        return false;
    first.device = hash_of(fields.next());
    if (!fields.next_number(first.inode))
        return false;
    const Text path = fields.next();
    const bool is_anonymous = path == "/dev/zero" || path.starts_with("[anon_shmem:");
    first.sharing = is_anonymous ? Sharing::inherited : Sharing::by_name;
    if (!is_shared)
        first.sharing = Sharing::none;
    return true;
}

} // namespace

SharedByte shared_byte_at(uint64_t address) {
    ProcLines lines(open_proc({0, "maps"}));
    MapsLine mapping;
    for (Text line; lines.next(line);) {
        if (parse_mapping(line, mapping) && address >= mapping.begin && address < mapping.end) {
            mapping.first.offset += address - mapping.begin;
            return mapping.first;
        }
    }
    return {};
}

bool shares(uint32_t thread, const SharedByte &byte) {
    ProcLines lines(open_proc_of_other({thread, "maps"}));
    MapsLine mapping;
    for (Text line; lines.next(line);) {
        const SharedByte &first = mapping.first;
        const bool is_same_object = parse_mapping(line, mapping) && first.sharing == byte.sharing &&
                                    first.device == byte.device && first.inode == byte.inode;
        if (is_same_object && byte.offset - first.offset < mapping.end - mapping.begin)
            return true;
    }
    return false;
}

} // namespace latmet::os
