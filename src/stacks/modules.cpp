#include "stacks/modules.hpp"

#include "os/memory.hpp"

namespace latmet::stacks {
namespace {

constexpr size_t fingerprinted_bytes = 1024;

constinit Dwfl *modules_session;
constinit Module *modules;
constinit os::Chunk *modules_memory;

// The ELF header and the program headers, as they are in memory.
class Headers {
public:
    explicit Headers(uint64_t address) {
        Elf64_Ehdr file;
        if (os::read_own(address, file) && memcmp(file.e_ident, ELFMAG, SELFMAG) == 0 &&
            os::read_own(address + file.e_phoff, segments_))
            count_ = lesser<size_t>(file.e_phnum, max_segments);
    }

    Slice<const Elf64_Phdr> segments() const { return {segments_, count_}; }

    // The first segment of that type. It is all zero if there is none.
    Elf64_Phdr find(uint32_t type) const {
        for (const Elf64_Phdr &segment : segments()) {
            if (segment.p_type == type)
                return segment;
        }
        return {};
    }

private:
    static constexpr size_t max_segments = 32;

    Elf64_Phdr segments_[max_segments];
    size_t count_ = 0;
};

uint32_t fingerprint_at(uint64_t address) {
    char bytes[fingerprinted_bytes];
    return os::read_own(address, bytes) ? hash_of({bytes, sizeof bytes}) : 0;
}

// The kernel maps whole pages, so a mapping may begin before its segment or be only a part of it.
bool is_mapped_by(const Elf64_Phdr &segment, const os::CodeMapping &mapping) {
    return segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0 &&
           segment.p_offset < mapping.file_offset + (mapping.end - mapping.start) &&
           mapping.file_offset < segment.p_offset + segment.p_filesz;
}

bool locate(Module &module) {
    const os::CodeMapping &code = module.code;
    const Headers headers(code.header);
    for (const Elf64_Phdr &segment : headers.segments()) {
        if (!is_mapped_by(segment, code))
            continue;
        module.bias = code.start - code.file_offset - (segment.p_vaddr - segment.p_offset);
        module.base = module.bias + headers.find(PT_LOAD).p_vaddr;
        module.eh_frame_hdr = module.bias + headers.find(PT_GNU_EH_FRAME).p_vaddr;
        module.fingerprint = fingerprint_at(module.base);
        return true;
    }
    return false;
}

void add_module(const os::CodeMapping &mapping, void *scratch) {
    Module module;
    module.next = modules;
    module.code = mapping;
    if (!locate(module))
        return;
    // A file's code is in several mappings if the host has changed the protection of a part.
    if (modules != nullptr && modules->base == module.base) {
        modules->code.end = mapping.end;
        return;
    }
    const Allocator allocator = static_cast<os::Scratch *>(scratch)->allocator();
    auto *kept = allocator.make<Module>();
    if (kept == nullptr || !allocator.keep(module.code.path))
        return;
    *kept = module;
    modules = kept;
}

// A file that has taken the module's place on disk must not lend its names to the old code.
Slice<char> image_from_file(const Module &module) {
    const Slice<char> image = os::map_file_of(module.code);
    if (image.size >= fingerprinted_bytes &&
        hash_of({image.data, fingerprinted_bytes}) == module.fingerprint)
        return image;
    os::unmap_image(image);
    return {};
}

// Rebuilds the parts of the file that libdw needs: the headers, the exported symbols and .eh_frame.
// libdw must not read them in place, since the host may unload the library at any time.
Slice<char> image_from_memory(const Module &module) {
    constexpr uint64_t max_copied_bytes = uint64_t{32} << 20;
    const Headers headers(module.base);
    const uint64_t needed[] = {0, headers.find(PT_GNU_EH_FRAME).p_offset,
                               headers.find(PT_DYNAMIC).p_offset};
    const auto is_needed = [&](const Elf64_Phdr &segment) {
        bool holds_any = false;
        for (const uint64_t offset : needed)
            holds_any = holds_any || offset - segment.p_offset < segment.p_filesz;
        return segment.p_type == PT_LOAD && holds_any && segment.p_filesz < max_copied_bytes;
    };
    uint64_t size = fingerprinted_bytes;
    for (const Elf64_Phdr &segment : headers.segments())
        size = greater(size, segment.p_offset + segment.p_filesz);
    const Slice<char> image = os::map_blank_image(static_cast<size_t>(size));
    if (image.empty())
        return {};
    bool is_whole = true;
    for (const Elf64_Phdr &segment : headers.segments()) {
        const auto bytes = static_cast<size_t>(is_needed(segment) ? segment.p_filesz : 0);
        is_whole = is_whole && os::copy_own_memory(module.bias + segment.p_vaddr,
                                                   image.data + segment.p_offset, bytes) == bytes;
    }
    if (!is_whole || !module.is_still_loaded()) {
        os::unmap_image(image);
        return {};
    }
    // The section headers are not loaded.
    auto &file = *reinterpret_cast<Elf64_Ehdr *>(image.data);
    file.e_shoff = file.e_shnum = file.e_shstrndx = 0;
    return image;
}

// libdw's own callback would leak descriptors to a child. This one gives it none.
int provide_elf(DwflModule *handle, void ** /*data*/, const char * /*name*/, uint64_t /*base*/,
                char ** /*path*/, Elf **elf) {
    for (Module *module = modules; module != nullptr; module = module->next) {
        if (module->handle != handle || !module->image.empty())
            continue;
        module->image = image_from_file(*module);
        if (module->image.empty())
            module->image = image_from_memory(*module);
        if (!module->image.empty())
            *elf = libdw.elf_memory(module->image.data, module->image.size);
    }
    return -1;
}

// libdw's own callback could ask a debuginfod server.
int provide_no_debug_file(DwflModule * /*handle*/, void ** /*data*/, const char * /*name*/,
                          uint64_t /*base*/, const char * /*path*/, const char * /*link*/,
                          uint32_t /*checksum*/, char ** /*found*/) {
    return -1;
}

} // namespace

bool Module::is_still_loaded() const {
    return fingerprint_at(base) == fingerprint;
}

// .eh_frame_hdr is a sorted index of the functions' records in .eh_frame. libdw does not tell where
// a record begins and ends.
Function Module::function_at(uint64_t address) const {
    constexpr uint32_t usual_format = 0x3b031b01; // version 1, with four bytes for each number
    struct {
        uint32_t format, eh_frame, count;
    } header{};
    struct {
        int32_t function, record; // both relative to the header
    } entry{}, found{};
    struct {
        uint32_t length, shared_part, start, size;
    } record{};
    const auto absolute = [&](int32_t offset) {
        return eh_frame_hdr + static_cast<uint64_t>(offset);
    };
    if (!os::read_own(eh_frame_hdr, header) || header.format != usual_format)
        return {};
    for (uint64_t low = 0, high = header.count; low < high;) {
        const uint64_t middle = (low + high) / 2;
        if (!os::read_own(eh_frame_hdr + sizeof header + middle * sizeof entry, entry))
            return {};
        if (absolute(entry.function) > address) {
            high = middle;
        } else {
            found = entry;
            low = middle + 1;
        }
    }
    const bool holds_address = found.record != 0 && os::read_own(absolute(found.record), record) &&
                               address - absolute(found.function) < record.size;
    return holds_address ? Function{absolute(found.function), record.size} : Function();
}

Dwfl *open_modules() {
    static constexpr DwflCallbacks callbacks{provide_elf, provide_no_debug_file, {}};
    close_modules();
    modules_session = libdw.dwfl_begin(&callbacks);
    if (modules_session == nullptr)
        return nullptr;
    os::Scratch memory(size_t{16} * 1024);
    os::for_each_code_mapping(add_module, &memory);
    modules_memory = memory.keep();
    for (Module *each = modules; each != nullptr; each = each->next)
        each->handle = libdw.dwfl_report_module(modules_session, "", each->base, each->code.end);
    libdw.dwfl_report_end(modules_session, nullptr, nullptr);
    return modules_session;
}

void close_modules() {
    if (modules_session != nullptr)
        libdw.dwfl_end(modules_session);
    modules_session = nullptr;
    for (; modules != nullptr; modules = modules->next)
        os::unmap_image(modules->image);
    os::Scratch::free(modules_memory);
    modules_memory = nullptr;
}

void forget_modules() {
    modules_session = nullptr;
    modules = nullptr;
    modules_memory = nullptr;
}

const Module *module_at(uint64_t address) {
    const Module *each = modules;
    while (each != nullptr && (address < each->code.start || address >= each->code.end))
        each = each->next;
    return each;
}

} // namespace latmet::stacks
