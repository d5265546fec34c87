// A run that has never been able to make a file says so in the name of its publishing thread:
// "latmet-!", the errno, and a hash of the directory.
#pragma once

#include "format/numbers.hpp"

namespace latmet::service {

constexpr Text thread_note_prefix = "latmet-!";
constexpr unsigned thread_note_digits = 7;
constexpr unsigned directory_hash_bits = 20;

// Slashes are left out, since an operator may type more or fewer. For the default directory, `path`
// is empty and the hash is 0.
constexpr uint32_t hash_of_directory(Text path) {
    uint32_t hash = 0;
    for (const char &byte : path)
        hash = byte == '/' ? hash : hash_of({&byte, 1}, hash);
    return hash & ((1U << directory_hash_bits) - 1);
}

} // namespace latmet::service
