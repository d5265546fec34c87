// A function's uninitialised variables often hold the return addresses of calls that have long
// ended, and those lead on to the true callers. So it is not enough that a walk from a guess
// arrives at a known frame. The guess must also agree with the machine code.
#include "stacks/missing_register.hpp"

#include "stacks/machine_code.hpp"

namespace latmet::stacks {
namespace {

// The function that was called by name to leave this return address, or 0.
uint64_t callee_before(uint64_t return_address) {
    const uint64_t callee =
        module_at(return_address) != nullptr ? call_before(return_address).callee : 0;
    return callee != 0 ? through_stub(callee) : 0;
}

Function function_at(uint64_t address) {
    const Module *module = module_at(address);
    return module != nullptr ? module->function_at(address) : Function();
}

class Recovery {
public:
    Recovery(Dwfl *session, const os::StackCopy &copy, uint64_t timer_sp, const Trail &stopped)
        : session_(session), copy_(copy), timer_sp_(timer_sp), stopped_(stopped),
          function_(function_at(stopped.last.address)), rule_(rule_at(stopped.last.address)) {}

    // A guess is trusted only if it has no rival.
    Trail result() const { return passed_ == 1 ? best_ : stopped_; }

    // On x86-64 the frame pointer is the address of the caller's frame pointer, and the return
    // address follows that.
    void guess_fp() {
        const auto aligned = [](uint64_t address) { return (address + 15) / 16 * 16; };
        const uint64_t lowest = stopped_.last_sp + rule_.pushed_bytes;
        uint64_t locals = 0;
        // A thread that waits for a page may be half way through a prologue.
        if (!stopped_.last.is_interrupted &&
            find_size_of_locals(function_.start, function_.size, locals) &&
            consider(&os::Registers::fp, aligned(lowest + locals)))
            return;
        // The frame's size is not known, so the return address must follow a call of this function.
        uint64_t word = 0;
        for (uint64_t fp = aligned(lowest); passed_ < 2 && copy_.read_word(fp + 8, word);
             fp += 16) {
            // What lies above a return into this function may be the frame of an outer call of it.
            if (word - function_.start <= function_.size)
                return;
            if (function_.size != 0 && callee_before(word) == function_.start)
                consider(&os::Registers::fp, fp);
        }
    }

    // On AArch64 a function that calls no other keeps its return address in a register. Its caller
    // is found through the caller's own return address, which is on the stack.
    void guess_lr() {
        constexpr uint64_t searched_bytes = 4096;
        const uint64_t sp = stopped_.last_sp;
        uint64_t word = 0;
        for (uint64_t slot = sp; slot < sp + searched_bytes && copy_.read_word(slot, word);
             slot += 8)
            consider_calls_in(function_at(callee_before(without_signature(word))), slot);
    }

private:
    // A guess passes if its walk reaches the timer's frame, or the function where the thread began.
    bool consider(uint64_t os::Registers::*missing, uint64_t value) {
        os::Registers registers = copy_.registers;
        registers.*missing = value;
        const Trail trail = walk(session_, copy_, registers, timer_sp_);
        const bool arrives =
            trail.end == Trail::outermost || (trail.has_passed_timer && !stopped_.has_passed_timer);
        if (arrives) {
            passed_++;
            best_ = trail;
        }
        return arrives;
    }

    // Looks for a place where `caller` calls the stopped function, and would then have its own
    // return address at `slot`. Any other such call in the same function gives the same stack.
    void consider_calls_in(Function caller, uint64_t slot) {
        const uint64_t callers_sp = stopped_.last_sp + rule_.cfa_offset;
        for (uint64_t lr = caller.start + 4; lr <= caller.start + caller.size; lr += 4) {
            if (function_.size == 0 || callee_before(lr) != function_.start)
                continue;
            const FrameRule rule = rule_at(lr - 1);
            if (rule.cfa_base == FrameRule::sp &&
                callers_sp + rule.cfa_offset + rule.return_offset == slot) {
                consider(&os::Registers::lr, lr);
                return;
            }
        }
    }

    Dwfl *session_;
    const os::StackCopy &copy_;
    uint64_t timer_sp_;
    const Trail &stopped_;
    Function function_;
    FrameRule rule_;
    int passed_ = 0;
    Trail best_;
};

} // namespace

Trail walk_with_recovery(Dwfl *session, const os::StackCopy &copy, uint64_t timer_sp) {
    const Trail trail = walk(session, copy, copy.registers, timer_sp);
    if (trail.end != (is_x86 ? Trail::lacks_fp : Trail::lacks_lr))
        return trail;
    Recovery recovery(session, copy, timer_sp, trail);
    if (is_x86)
        recovery.guess_fp();
    else
        recovery.guess_lr();
    return recovery.result();
}

} // namespace latmet::stacks
