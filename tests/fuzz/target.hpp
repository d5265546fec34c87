// A fuzz target is linked with libFuzzer to search, and with replay.cpp to run the saved inputs.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define FUZZ_TARGET(input)                                                                         \
    static void try_input(std::string_view);                                                       \
    int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {                                 \
        try_input({reinterpret_cast<const char *>(data), size});                                   \
        return 0;                                                                                  \
    }                                                                                              \
    static void try_input(std::string_view input) /* NOLINT(bugprone-macro-parentheses) */

#define REQUIRE(condition)                                                                         \
    ((condition)                                                                                   \
         ? void()                                                                                  \
         : (fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition), abort()))
