#include "stacks/symbols.hpp"

#include "os/memory.hpp"
#include "stacks/function_name.hpp"
#include "stacks/names.hpp"

namespace latmet::stacks {
namespace {

// A search reads a module's whole symbol table, so its answer is kept for longer than the module.
struct NamedFrame {
    uint64_t inode;
    uint32_t fingerprint;
    uint32_t offset;
    Frame frame;
};

constexpr size_t named_frame_count = 2039;
constinit NamedFrame *named_frames;

// Of `read`, `__read` and `__libc_read`, a programmer knows the first.
bool is_plainer(const char *name, const char *other) {
    const size_t underscores = strspn(name, "_");
    const size_t others = strspn(other, "_");
    return underscores != others ? underscores < others : strlen(name) < strlen(other);
}

// The address must lie within the symbol. dwfl_module_addrname would settle for a nearby label.
Text symbol_at(const Module &module, uint64_t address) {
    const char *best = nullptr;
    const int count = libdw.dwfl_module_getsymtab(module.handle);
    for (int index = 1; index < count; index++) {
        Elf64_Sym entry{};
        uint64_t start = 0;
        const char *name = libdw.dwfl_module_getsym_info(module.handle, index, &entry, &start,
                                                         nullptr, nullptr, nullptr);
        const bool holds_address = name != nullptr && address - start < entry.st_size &&
                                   ELF64_ST_TYPE(entry.st_info) == STT_FUNC &&
                                   entry.st_shndx != SHN_UNDEF;
        if (holds_address && (best == nullptr || is_plainer(name, best)))
            best = name;
    }
    return best != nullptr ? best : "";
}

// An entry point such as latmet_mutex_lock says all that the host needs to know of latmet.
bool is_inside_latmet(const Module &module, Text symbol) {
    const bool is_our_library = strstr(module.code.path.data, "/liblatmet.so") != nullptr;
    return symbol.starts_with("_ZN6latmet") || symbol.starts_with("_ZNK6latmet") ||
           (is_our_library && !symbol.starts_with("latmet_"));
}

bool look_up_frame(const Module &module, uint32_t offset, Frame &frame) {
    const Text symbol = symbol_at(module, module.bias + offset);
    frame = {};
    if (is_inside_latmet(module, symbol))
        return true;
    if (!symbol.empty()) {
        format::ShortString<511> name;
        put_function_name(name, symbol);
        frame.name = keep_name(name.text(), NameKind::function);
    }
    if (frame.name == 0)
        frame = {keep_name(module.code.path, NameKind::file), offset};
    return frame.name != 0;
}

} // namespace

bool name_frame(const CodePoint &point, Frame &frame) {
    const Module &module = *point.module;
    // A running function is given by its start, so that all samples of it make the same stack.
    const Function function = point.is_interrupted ? module.function_at(point.address) : Function();
    const uint64_t offset = (function.size != 0 ? function.start : point.address) - module.bias;
    if (named_frames == nullptr) {
        os::Scratch memory(0);
        named_frames = memory.allocator().make<NamedFrame>(named_frame_count);
        memory.keep(); // for the life of the process
    }
    if (named_frames == nullptr || offset > UINT32_MAX)
        return false;
    NamedFrame &known = named_frames[(offset + module.fingerprint) % named_frame_count];
    if (known.offset == offset && known.fingerprint == module.fingerprint &&
        known.inode == module.code.inode) {
        frame = known.frame;
        return true;
    }
    if (!look_up_frame(module, static_cast<uint32_t>(offset), frame))
        return false;
    // With no image, libdw had no symbols to search this time.
    if (!module.image.empty())
        known = {module.code.inode, module.fingerprint, static_cast<uint32_t>(offset), frame};
    return true;
}

void forget_named_frames() {
    named_frames = nullptr;
}

} // namespace latmet::stacks
