#include "stacks/libdw.hpp"

#include "os/own_code.hpp"

#include <dlfcn.h>

// Before glibc 2.34 it is in libdl, which latmet does not make its host link.
#pragma weak dlsym

namespace latmet::stacks {
namespace {

template <class Function>
bool find_function(void *library, const char *name, Function *&function) {
    function = reinterpret_cast<Function *>(dlsym(library, name));
    return function != nullptr;
}

bool find_libdw_functions(void *library) {
    bool has_all = true;
#define LATMET_FIND(result, name, ...) has_all &= find_function(library, #name, libdw.name);
    LATMET_LIBDW_FUNCTIONS(LATMET_FIND)
#undef LATMET_FIND
    return has_all;
}

} // namespace

// dlopen is looked up, since naming it would make the linker warn about every static program.
Loading load_libdw() {
    const os::Undisturbed undisturbed;
    auto *const volatile look_up = dlsym; // volatile, since a compiler may take it for never null
    decltype(dlopen) *open_library = nullptr;
    decltype(dlerror) *take_error = nullptr;
    if (look_up == nullptr || !find_function(RTLD_DEFAULT, "dlopen", open_library) ||
        !find_function(RTLD_DEFAULT, "dlerror", take_error))
        return Loading::no_loader;
    // Whoever can write in the new root could otherwise supply the library.
    if (!os::root_is_unchanged())
        return Loading::new_root;
    void *library = open_library("libdw.so.1", RTLD_NOW | RTLD_LOCAL);
    const bool is_usable = library != nullptr && find_libdw_functions(library);
    // A C program may have the C++ runtime for a plug-in alone.
    if (is_usable && !find_function(RTLD_DEFAULT, "__cxa_demangle", libdw.demangle)) {
        if (void *runtime = open_library("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD))
            find_function(runtime, "__cxa_demangle", libdw.demangle);
    }
    take_error();
    return is_usable ? Loading::done : Loading::no_libdw;
}

} // namespace latmet::stacks
