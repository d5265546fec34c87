#include "os/stack_copy.hpp"

#include "os/own_code.hpp"
#include "os/proc.hpp"
#include "os/threads.hpp"

namespace latmet::os {
namespace {

// The file is "running", or "-1 SP PC" outside a system call, or "NUMBER SIX_ARGUMENTS SP PC".
bool read_blocked_registers(uint32_t thread, Registers &registers) {
    char buffer[256];
    Fields fields(read_proc({thread, "syscall"}, {buffer, sizeof buffer}));
    uint64_t number = 0;
    registers = {};
    if (!fields.next_number(number))
        return false;
    registers.is_running = number == UINT64_MAX;
    return fields.skip(registers.is_running ? 0 : 6).next_number(registers.sp) &&
           fields.next_number(registers.pc) && registers.sp != 0;
}

} // namespace

Registers registers_in([[maybe_unused]] const ucontext_t &context) {
    Registers registers{.is_running = true};
#if defined(__x86_64__)
    registers.pc = static_cast<uint64_t>(context.uc_mcontext.gregs[REG_RIP]);
    registers.sp = static_cast<uint64_t>(context.uc_mcontext.gregs[REG_RSP]);
    registers.fp = static_cast<uint64_t>(context.uc_mcontext.gregs[REG_RBP]);
#elif defined(__aarch64__)
    registers.pc = context.uc_mcontext.pc;
    registers.sp = context.uc_mcontext.sp;
    registers.fp = context.uc_mcontext.regs[29];
    registers.lr = context.uc_mcontext.regs[30];
#endif
    return registers;
}

void StackCopy::fill() {
    // On x86-64 a function may keep registers in the 128 bytes below its stack pointer.
    start = registers.sp - (machine == Machine::x86_64 ? 128 : 0);
    size = copy_own_memory(start, bytes, sizeof bytes);
}

bool StackCopy::read_word(uint64_t address, uint64_t &word) const {
    if (size < sizeof word || address - start > size - sizeof word)
        return false;
    memcpy(&word, bytes + (address - start), sizeof word);
    return true;
}

// The calling thread looks at itself. It sees some other stack under an emulator, or if /proc was
// mounted for another PID namespace.
ThreadView check_thread_view() {
    constexpr uint64_t nearby = uint64_t{64} * 1024;
    const uint32_t self = thread_id();
    Registers seen;
    if (!read_blocked_registers(self, seen))
        return File(open_proc({self, "syscall"})).error() == -EACCES ? ThreadView::denied
                                                                     : ThreadView::missing;
    const auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
    return here - seen.sp < nearby ? ThreadView::clear : ThreadView::missing;
}

bool copy_blocked_thread(uint32_t thread, StackCopy &copy) {
    if (!read_blocked_registers(thread, copy.registers))
        return false;
    copy.fill();
    return true;
}

bool is_blocked(uint32_t thread) {
    Registers registers;
    return read_blocked_registers(thread, registers);
}

} // namespace latmet::os
