// The program and the libraries that it has loaded, and the libdw session that knows of them. Only
// the unwinder may use this file.
#pragma once

#include "os/own_code.hpp"
#include "stacks/libdw.hpp"

namespace latmet::stacks {

struct Function {
    uint64_t start = 0;
    uint64_t size = 0;
};

// The code of one ELF file.
struct Module {
    Module *next = nullptr;
    os::CodeMapping code;
    uint64_t base = 0; // the address of the ELF header
    uint64_t bias = 0; // an address in memory, less the same address in the file
    uint64_t eh_frame_hdr = 0;
    uint32_t fingerprint = 0; // of the file's first bytes, which include its build ID
    DwflModule *handle = nullptr;
    Slice<char> image; // what libdw reads, once it has asked

    // Returns false if the library has been unloaded, or another is in its place.
    bool is_still_loaded() const;
    // The function that holds the address, also in stripped code. Its size is 0 if there is none.
    Function function_at(uint64_t address) const;
};

// Lists the modules anew. Returns null if libdw has no memory.
Dwfl *open_modules();
void close_modules();
// In a fork child, where the parent's unwinder may have been half way through any change.
void forget_modules();

// Null if the address is in no module's code.
const Module *module_at(uint64_t address);

} // namespace latmet::stacks
