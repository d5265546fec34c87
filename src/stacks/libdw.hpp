// The parts of elfutils' libdw and libelf that latmet uses. They are declared here, so that latmet
// builds without their headers. <elfutils/libdwfl.h> and <elfutils/libdw.h> document them.
#pragma once

#include "stats/basics.hpp"

#include <elf.h>

namespace latmet::stacks {

// Handles, which only libdw looks into.
struct Elf;
struct Dwfl;
struct DwflModule;
struct DwflThread;
struct DwflFrame;
struct DwarfCfi;
struct DwarfFrame;

struct DwarfOp {
    uint8_t atom;
    uint64_t number, number2, offset;
};

struct DwflCallbacks {
    int (*find_elf)(DwflModule *, void **data, const char *name, uint64_t base, char **path,
                    Elf **);
    int (*find_debuginfo)(DwflModule *, void **data, const char *name, uint64_t base,
                          const char *path, const char *link, uint32_t checksum, char **found);
    void *unused[2];
};

struct DwflThreadCallbacks {
    int (*next_thread)(Dwfl *, void *arg, void **thread_arg);
    bool (*get_thread)(Dwfl *, int thread, void *arg, void **thread_arg);
    bool (*memory_read)(Dwfl *, uint64_t address, uint64_t *word, void *arg);
    bool (*set_initial_registers)(DwflThread *, void *thread_arg);
    void *unused[2];
};

// Each is F(RESULT, NAME, PARAMETERS...). dwfl_frame_reg is the newest, from elfutils 0.188.
#define LATMET_LIBDW_FUNCTIONS(F)                                                                  \
    F(int, elf_errno, void)                                                                        \
    F(int, dwfl_errno, void)                                                                       \
    F(Elf *, elf_memory, char *image, size_t size)                                                 \
    F(Dwfl *, dwfl_begin, const DwflCallbacks *)                                                   \
    F(void, dwfl_end, Dwfl *)                                                                      \
    F(DwflModule *, dwfl_report_module, Dwfl *, const char *name, uint64_t start, uint64_t end)    \
    F(int, dwfl_report_end, Dwfl *, void *, void *)                                                \
    F(bool, dwfl_attach_state, Dwfl *, Elf *, int pid, const DwflThreadCallbacks *, void *arg)     \
    F(bool, dwfl_thread_state_registers, DwflThread *, int first, unsigned count,                  \
      const uint64_t *values)                                                                      \
    F(void, dwfl_thread_state_register_pc, DwflThread *, uint64_t pc)                              \
    F(int, dwfl_getthread_frames, Dwfl *, int thread, int (*visit)(DwflFrame *, void *), void *)   \
    F(bool, dwfl_frame_pc, DwflFrame *, uint64_t *pc, bool *is_activation)                         \
    F(int, dwfl_frame_reg, DwflFrame *, unsigned number, uint64_t *value)                          \
    F(int, dwfl_module_getsymtab, DwflModule *)                                                    \
    F(const char *, dwfl_module_getsym_info, DwflModule *, int index, Elf64_Sym *,                 \
      uint64_t *address, void *, void *, void *)                                                   \
    F(DwarfCfi *, dwfl_module_eh_cfi, DwflModule *, uint64_t *bias)                                \
    F(int, dwarf_cfi_addrframe, DwarfCfi *, uint64_t address, DwarfFrame **)                       \
    F(int, dwarf_frame_info, DwarfFrame *, uint64_t *start, uint64_t *end, bool *is_signal)        \
    F(int, dwarf_frame_cfa, DwarfFrame *, DwarfOp **, size_t *count)                               \
    F(int, dwarf_frame_register, DwarfFrame *, int number, DwarfOp *room, DwarfOp **, size_t *count)

struct Libdw {
#define LATMET_DECLARE(result, name, ...) result (*name)(__VA_ARGS__);
    LATMET_LIBDW_FUNCTIONS(LATMET_DECLARE)
#undef LATMET_DECLARE
    // The host's __cxa_demangle, or null.
    char *(*demangle)(const char *symbol, char *buffer, size_t *size, int *status);
};

// These functions call malloc, so only the unwinder may use them.
inline constinit Libdw libdw{};

enum class Loading { done, no_loader, new_root, no_libdw };

// Fills `libdw` by dlopen. Call it once.
Loading load_libdw();

} // namespace latmet::stacks
