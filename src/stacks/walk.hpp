// libdw follows a copied stack from each function to its caller. This file drives that walk, and
// ends it at any frame where libdw would have to guess, since a guess may be wrong.
#pragma once

#include "os/stack_copy.hpp"
#include "stacks/modules.hpp"
#include "stacks/stack.hpp"

namespace latmet::stacks {

// What .eh_frame says of one address. The CFA, or canonical frame address, is the caller's stack
// pointer.
struct FrameRule {
    enum Base : uint8_t { other, sp, fp };
    enum Return : uint8_t { unknown, outermost, in_lr, saved };

    Base cfa_base = other;
    uint64_t cfa_offset = 0;
    Return return_address = unknown;
    uint64_t return_offset = 0; // from the CFA, if it is `saved`
    uint64_t pushed_bytes = 0;  // on x86-64, for the registers saved after the frame pointer
    bool is_signal_frame = false;
};

FrameRule rule_at(uint64_t address);

// One frame, before it has a name.
struct CodePoint {
    uint64_t address = 0; // inside the instruction that the function is executing
    const Module *module = nullptr;
    bool is_interrupted = false; // otherwise it is in a call or a system call
};

struct Trail {
    // /proc gives neither the frame pointer nor AArch64's return address.
    enum End : uint8_t { lost, outermost, unknown_code, lacks_fp, lacks_lr };

    // The innermost frames. There are more than a Stack has, since some will be left out.
    static constexpr size_t max_points = 2 * max_frames;
    CodePoint points[max_points];
    size_t depth = 0; // may exceed max_points
    End end = lost;
    bool has_passed_timer = false;
    CodePoint last;
    uint64_t last_sp = 0;

    Slice<const CodePoint> kept() const { return {points, lesser(depth, max_points)}; }
};

// Call it for each session from open_modules.
bool prepare_walks(Dwfl *session);

// `timer_sp` is the stack pointer of a frame that is known to be on the stack, or 0.
Trail walk(Dwfl *session, const os::StackCopy &copy, const os::Registers &registers,
           uint64_t timer_sp);

} // namespace latmet::stacks
