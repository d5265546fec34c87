#include "stacks/names.hpp"

#include "format/utf8.hpp"
#include "os/memory.hpp"
#include "stacks/stack.hpp"

namespace latmet::stacks {
namespace {

constexpr size_t room_for_names = size_t{512} * 1024;
constexpr size_t room_for_functions = room_for_names / 8 * 7;
constexpr size_t max_name_size = Stack::max_item_size - sizeof "+0x12345678";

// A NUL comes before and after each name. A name's number is its position.
constinit os::Atomic<char *> name_bytes;
constinit os::Atomic<uint32_t> name_bytes_used{1};

} // namespace

uint32_t keep_name(Text text, NameKind kind) {
    if (name_bytes.load_relaxed() == nullptr) {
        os::Scratch memory;
        name_bytes.store_release(memory.allocator().reserve<char>(room_for_names));
        memory.keep();
    }
    char *bytes = name_bytes.load_relaxed();
    if (bytes == nullptr)
        return 0;
    char entry[max_name_size + 2] = {};
    const size_t size = format::clean_marking_cut(text, {entry + 1, max_name_size}).size;
    entry[size + 1] = '\0';
    const uint32_t used = name_bytes_used.load_relaxed();
    if (const void *found = memmem(bytes, used, entry, size + 2))
        return static_cast<uint32_t>(static_cast<const char *>(found) + 1 - bytes);
    if (used + size >= (kind == NameKind::file ? room_for_names : room_for_functions))
        return 0;
    memcpy(bytes + used, entry + 1, size + 1);
    // Release: a fork child that sees the size also sees the bytes.
    name_bytes_used.store_release(used + static_cast<uint32_t>(size) + 1);
    return used;
}

Text name_numbered(uint32_t number) {
    return number != 0 ? name_bytes.load_acquire() + number : "";
}

} // namespace latmet::stacks
