#include "stacks/machine_code.hpp"

#include "os/own_code.hpp"

namespace latmet::stacks {
namespace {

uint64_t signed_word_at(const void *bytes) {
    int32_t value = 0;
    memcpy(&value, bytes, sizeof value);
    return static_cast<uint64_t>(int64_t{value});
}

// The `count` bits of an instruction from bit `first`, as a signed number.
uint64_t signed_bits(uint32_t instruction, unsigned first, unsigned count) {
    return static_cast<uint64_t>(
        static_cast<int64_t>(uint64_t{instruction} << (64 - first - count)) >> (64 - count));
}

uint64_t pointer_stored_at(uint64_t address) {
    uint64_t pointer = 0;
    return os::read_own(address, pointer) ? pointer : 0;
}

// Of `call *OPERAND`, which is 0xff, a ModR/M byte, perhaps a SIB byte, and a displacement. Returns
// 0 for any other instruction.
size_t length_of_indirect_call(const unsigned char *bytes) {
    if (bytes[0] != 0xff || (bytes[1] >> 3 & 7) != 2)
        return 0;
    const unsigned mode = bytes[1] >> 6;
    const bool has_sib = mode != 3 && (bytes[1] & 7) == 4;
    const bool has_no_base = mode == 0 && (bytes[has_sib ? 2 : 1] & 7) == 5;
    constexpr size_t displacements[] = {0, 1, 4, 0};
    return 2 + (has_sib ? 1 : 0) + (has_no_base ? 4 : displacements[mode]);
}

CallSite x86_call_before(uint64_t address) {
    constexpr size_t longest = 7;
    unsigned char bytes[longest + 1] = {};
    if (!os::read_own(address - longest, bytes))
        return {};
    const unsigned char *end = bytes + longest;
    const uint64_t relative = address + signed_word_at(end - 4);
    if (end[-5] == 0xe8)
        return {true, relative};
    if (end[-6] == 0xff && end[-5] == 0x15) // call *OFFSET(%rip), from -fno-plt
        return {true, pointer_stored_at(relative)};
    for (size_t length = 2; length <= longest; length++) {
        if (length_of_indirect_call(end - length) == length)
            return {true, 0};
    }
    return {};
}

CallSite arm_call_before(uint64_t address) {
    uint32_t instruction = 0;
    if (address % 4 != 0 || !os::read_own(address - 4, instruction))
        return {};
    if (instruction >> 26 == 0x25) // bl
        return {true, address - 4 + 4 * signed_bits(instruction, 0, 26)};
    return {(instruction & 0xfefff000) == 0xd63f0000, 0}; // blr, with or without a signature
}

// A stub is `jmp *OFFSET(%rip)`. Before it may come endbr64, mold's `mov $N,%r11d`, and bnd.
uint64_t through_x86_stub(uint64_t address) {
    char bytes[20];
    if (!os::read_own(address, bytes))
        return address;
    Text code(bytes, sizeof bytes);
    code = code.after(code.starts_with("\xf3\x0f\x1e\xfa") ? 4 : 0);
    code = code.after(code.starts_with("\x41\xbb") ? 6 : 0);
    code = code.after(code.starts_with("\xf2") ? 1 : 0);
    if (!code.starts_with("\xff\x25"))
        return address;
    const uint64_t next = address + static_cast<uint64_t>(code.data - bytes) + 6;
    return pointer_stored_at(next + signed_word_at(code.data + 2));
}

// A stub is `adrp x16, PAGE; ldr x17, [x16, OFFSET]` and a jump. Before it may come `bti c`.
uint64_t through_arm_stub(uint64_t address) {
    uint32_t code[3];
    if (!os::read_own(address, code))
        return address;
    const size_t first = code[0] == 0xd503245f ? 1 : 0;
    const uint32_t adrp = code[first];
    const uint32_t ldr = code[first + 1];
    if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
        return address;
    const uint64_t page =
        ((address + 4 * first) >> 12) + 4 * signed_bits(adrp, 5, 19) + (adrp >> 29 & 3);
    return pointer_stored_at((page << 12) + uint64_t{ldr >> 10 & 0xfff} * 8);
}

// By how much an instruction at the start of `code` lowers %rsp, if that is a constant.
uint64_t constant_taken(Text code) {
    if (code.size < 7)
        return 0;
    if (code.starts_with("\x48\x83\xec")) // sub $BYTE,%rsp
        return static_cast<unsigned char>(code[3]);
    if (code.starts_with("\x48\x81\xec")) // sub $WORD,%rsp
        return signed_word_at(code.data + 3);
    return code.starts_with("\x48\x83\xc4\x80") ? 128 : 0; // add $-128,%rsp
}

// Whether it aligns %rsp, or combines %rsp with another register as alloca and stack probes do.
bool varies_stack_pointer(Text code) {
    if (code.size < 3 || code.starts_with("\x48\x89\xec")) // mov %rbp,%rsp ends any function
        return false;
    const auto opcode = static_cast<unsigned char>(code[1]);
    const auto operands = static_cast<unsigned char>(code[2]);
    const bool is_and = (opcode == 0x81 || opcode == 0x83) && operands == 0xe4;
    const bool is_add_sub_cmp_or_mov =
        opcode == 0x01 || opcode == 0x29 || opcode == 0x39 || opcode == 0x89;
    return is_and || (is_add_sub_cmp_or_mov && (operands & 0xc7) == 0xc4);
}

} // namespace

CallSite call_before(uint64_t return_address) {
    return is_x86 ? x86_call_before(return_address) : arm_call_before(return_address);
}

uint64_t through_stub(uint64_t address) {
    return is_x86 ? through_x86_stub(address) : through_arm_stub(address);
}

uint64_t without_signature(uint64_t return_address) {
#if defined(__aarch64__)
    // xpaclri, which does nothing on a processor without signatures.
    asm("mov x30, %0; hint #7; mov %0, x30" : "+r"(return_address) : : "x30");
#endif
    return return_address;
}

// It tries every byte as the start of an instruction. A false match nearly always gives "may vary".
bool find_size_of_locals(uint64_t function, uint64_t function_size, uint64_t &size) {
    constexpr size_t longest_prologue = 64;
    constexpr uint64_t probe_step = 4096; // -fstack-clash-protection takes a page at a time
    constexpr uint64_t argument_padding = 8;
    char bytes[size_t{64} * 1024] = {};
    if (function_size > sizeof bytes)
        return false;
    Text code(bytes, static_cast<size_t>(function_size));
    if (os::copy_own_memory(function, bytes, code.size) != code.size)
        return false;
    const void *setup = memmem(code.data, code.size, "\x48\x89\xe5", 3); // mov %rsp,%rbp
    if (setup == nullptr)
        return false;
    size = 0;
    size_t prologue_end = longest_prologue;
    code = code.after(static_cast<size_t>(static_cast<const char *>(setup) - code.data));
    for (size_t at = 0; at < code.size; at++) {
        if (code[at] != 0x48 && code[at] != 0x4c) // the prefixes of 64-bit operands
            continue;
        const uint64_t taken = constant_taken(code.after(at));
        if (taken != 0 && at < prologue_end) {
            size += taken;
            prologue_end = taken == probe_step ? at + longest_prologue : 0;
        } else if (taken > argument_padding || varies_stack_pointer(code.after(at))) {
            return false;
        }
    }
    return true;
}

} // namespace latmet::stacks
