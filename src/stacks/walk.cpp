#include "stacks/walk.hpp"

#include "stacks/machine_code.hpp"

#include <stdlib.h>

namespace latmet::stacks {
namespace {

constexpr size_t max_depth = 512;

// DWARF's numbers for registers and operations.
constexpr int sp_number = is_x86 ? 7 : 31;
constexpr int fp_number = is_x86 ? 6 : 29;
constexpr int return_number = is_x86 ? 16 : 30;
constexpr int x86_callee_saved[] = {3, 12, 13, 14, 15};
constexpr uint8_t op_bregx = 0x92;

// libdw's callbacks find the walk under way here.
constinit struct Walking {
    const os::StackCopy *copy;
    const os::Registers *registers;
    uint64_t timer_sp;
    Trail *trail;
    bool is_below_signal; // the last frame was the kernel's, for a signal handler
} walking{};

FrameRule::Return where_saved(DwarfFrame *frame, int number, uint64_t &offset) {
    DwarfOp room[3];
    DwarfOp *ops = nullptr;
    size_t count = 0;
    if (libdw.dwarf_frame_register(frame, number, room, &ops, &count) != 0)
        return FrameRule::unknown;
    if (count == 0)
        return ops == nullptr ? FrameRule::in_lr : FrameRule::outermost;
    offset = ops[count - 1].number;
    return FrameRule::saved;
}

FrameRule read_rule(DwarfFrame *frame) {
    FrameRule rule;
    DwarfOp *ops = nullptr;
    size_t count = 0;
    const int number = libdw.dwarf_frame_info(frame, nullptr, nullptr, &rule.is_signal_frame);
    if (number < 0 || libdw.dwarf_frame_cfa(frame, &ops, &count) != 0)
        return {};
    if (count == 1 && ops->atom == op_bregx &&
        (ops->number == sp_number || ops->number == fp_number)) {
        rule.cfa_base = ops->number == sp_number ? FrameRule::sp : FrameRule::fp;
        rule.cfa_offset = ops->number2;
    }
    rule.return_address = where_saved(frame, number, rule.return_offset);
    for (const int saved : x86_callee_saved) {
        uint64_t offset = 0;
        if (is_x86 && where_saved(frame, saved, offset) == FrameRule::saved)
            rule.pushed_bytes += sizeof(uint64_t);
    }
    return rule;
}

bool read_stack_word(Dwfl * /*session*/, uint64_t address, uint64_t *word, void * /*nothing*/) {
    if (!walking.copy->read_word(address, *word))
        return false;
    *word = without_signature(*word);
    return true;
}

bool set_registers(DwflThread *thread, void * /*nothing*/) {
    const os::Registers &registers = *walking.registers;
    const auto set = [&](int number, uint64_t value) {
        return value == 0 || libdw.dwfl_thread_state_registers(thread, number, 1, &value);
    };
    libdw.dwfl_thread_state_register_pc(thread, registers.pc);
    return set(sp_number, registers.sp) && set(fp_number, registers.fp) &&
           set(return_number, is_x86 ? registers.pc : without_signature(registers.lr));
}

// Returns whether libdw can find the frame's caller. Without a rule it would guess from the frame
// pointer, and might skip a function. It also takes a missing register for the end of the stack.
bool can_go_on(DwflFrame *frame, const FrameRule &rule, Trail &trail) {
    const auto lacks = [&](unsigned number) {
        uint64_t value = 0;
        return libdw.dwfl_frame_reg(frame, number, &value) != 0;
    };
    if (rule.return_address == FrameRule::outermost)
        trail.end = Trail::outermost;
    else if (rule.cfa_base == FrameRule::fp && lacks(fp_number))
        trail.end = Trail::lacks_fp;
    else if (rule.return_address == FrameRule::in_lr && lacks(return_number))
        trail.end = Trail::lacks_lr;
    else
        return rule.return_address != FrameRule::unknown && trail.depth < max_depth;
    return false;
}

bool add_frame(DwflFrame *frame, Trail &trail) {
    uint64_t pc = 0;
    uint64_t sp = 0;
    if (!libdw.dwfl_frame_pc(frame, &pc, nullptr) ||
        libdw.dwfl_frame_reg(frame, sp_number, &sp) != 0)
        return false;
    const bool is_return_address = trail.depth != 0 && !walking.is_below_signal;
    const uint64_t address = pc - (is_return_address ? 1 : 0);
    CodePoint point{address, module_at(address),
                    trail.depth == 0 ? walking.registers->is_running : !is_return_address};
    if (point.module == nullptr) {
        trail.end = Trail::unknown_code;
        return false;
    }
    const FrameRule rule = rule_at(address);
    // A signal handler returns to code that never called it.
    if (is_return_address && !rule.is_signal_frame &&
        (sp < trail.last_sp || !call_before(pc).is_call))
        return false;
    walking.is_below_signal = rule.is_signal_frame;
    if (rule.is_signal_frame)
        point.address = pc;
    if (trail.depth < Trail::max_points)
        trail.points[trail.depth] = point;
    trail.depth++;
    trail.last = point;
    trail.last_sp = sp;
    trail.has_passed_timer = trail.has_passed_timer || sp == walking.timer_sp;
    return can_go_on(frame, rule, trail);
}

} // namespace

FrameRule rule_at(uint64_t address) {
    const Module *module = module_at(address);
    uint64_t bias = 0;
    DwarfCfi *cfi = module != nullptr ? libdw.dwfl_module_eh_cfi(module->handle, &bias) : nullptr;
    DwarfFrame *frame = nullptr;
    if (cfi == nullptr || bias != module->bias ||
        libdw.dwarf_cfi_addrframe(cfi, address - bias, &frame) != 0)
        return {};
    const FrameRule rule = read_rule(frame);
    free(frame);
    return rule;
}

// libdw's "process" has one thread, which is whichever copy is being walked.
bool prepare_walks(Dwfl *session) {
    static constexpr DwflThreadCallbacks callbacks{
        [](Dwfl *, void *, void **) { return 0; },
        [](Dwfl *, int, void *, void **) { return true; },
        read_stack_word,
        set_registers,
        {}};
    return libdw.dwfl_attach_state(session, nullptr, 1, &callbacks, nullptr);
}

Trail walk(Dwfl *session, const os::StackCopy &copy, const os::Registers &registers,
           uint64_t timer_sp) {
    Trail trail;
    walking = {&copy, &registers, timer_sp, &trail, false};
    const auto visit = [](DwflFrame *frame, void *) {
        return add_frame(frame, *walking.trail) ? 0 : 1;
    };
    libdw.dwfl_getthread_frames(session, 1, visit, nullptr);
    walking = {};
    return trail;
}

} // namespace latmet::stacks
