// Runs a fuzz target on its seeds, and on every input that has ever broken it.
#include "fuzz/target.hpp"
#include "support/files.hpp"
#include "support/runner.hpp"

TEST(saved_fuzz_inputs_pass) {
    const std::string directory = SOURCE_ROOT "/tests/fuzz/inputs/" TARGET "/";
    const std::vector<std::string> names = test::files_in(directory);
    ck_assert(!names.empty());
    for (const std::string &name : names) {
        fprintf(stderr, "%s%s\n", directory.c_str(), name.c_str());
        const std::string input = test::read_file(directory + name);
        LLVMFuzzerTestOneInput(reinterpret_cast<const uint8_t *>(input.data()), input.size());
    }
}
