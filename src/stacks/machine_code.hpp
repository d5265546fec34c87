// The little that latmet reads in x86-64 and AArch64 instructions, to check a frame.
#pragma once

#include "os/stack_copy.hpp"

namespace latmet::stacks {

constexpr bool is_x86 = os::machine == os::Machine::x86_64;

struct CallSite {
    bool is_call = false;
    uint64_t callee = 0; // 0 for a call through a register
};

// The instruction that ends at a supposed return address.
CallSite call_before(uint64_t return_address);

// The function that a stub of the procedure linkage table jumps to, or else the address itself.
uint64_t through_stub(uint64_t address);

// AArch64 may keep a signature in the top bits of a return address.
uint64_t without_signature(uint64_t return_address);

// For an x86-64 function with a frame pointer: the bytes that its prologue takes for local
// variables. Returns false if the size may vary, as with alloca.
bool find_size_of_locals(uint64_t function, uint64_t function_size, uint64_t &size);

} // namespace latmet::stacks
