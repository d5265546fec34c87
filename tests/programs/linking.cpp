// The headers in each dialect, and the two libraries as a C compiler sees them.
#include "programs/subject.hpp"
#include "support/pattern.hpp"

#include <set>
#include <sstream>

using namespace test;

namespace {

const std::string include = SOURCE_ROOT "/include";
const std::string every_macro = SOURCE_ROOT "/tests/programs/every_macro.c";
const std::string shared_library = BUILD_ROOT "/src/liblatmet.so";
const std::string static_library = BUILD_ROOT "/src/liblatmet.a";
const Command with_shared = {shared_library, "-Wl,-rpath," BUILD_ROOT "/src"};
const Command strictly = {
    "-I" + include,      "-Wall",      "-Wextra",     "-Wshadow", "-Wconversion",
    "-Wsign-conversion", "-Wpedantic", "-Wcast-qual", "-Wundef",  "-Werror"};

void check_dialect(const std::string &compiler, const std::string &standard) {
    require_program(compiler);
    const bool is_c = standard.find("++") == std::string::npos;
    const Command compile = Command{compiler, "-std=" + standard, "-x", is_c ? "c" : "c++"} +
                            strictly + Command{is_c ? "-Wstrict-prototypes" : "-Wold-style-cast"};
    for (const std::string mode : {"-ULATMET_DISABLE", "-DLATMET_DISABLE"}) {
        for (const std::string &header : files_in(include + "/latmet")) {
            if (!is_c || header.ends_with(".h"))
                output_of(compile + Command{mode, "-fsyntax-only", "-"},
                          "#include <latmet/" + header + ">\n");
        }
        const Command libraries =
            mode == "-DLATMET_DISABLE" ? Command{} : Command{"-x", "none"} + with_shared;
        output_of(compile + Command{mode, "-O2", every_macro, "-o", "program"} + libraries);
        output_of({"./program"});
    }
    // With this flag, Clang refuses the goto in every_macro.c.
    if (!is_c || compiler != "clang")
        output_of(compile + Command{"-DLATMET_WATCH_TIMERS", "-fsyntax-only", every_macro});
}

std::set<std::string> distinct_matches(const std::string &text, const char *pattern) {
    const std::vector<std::string> found = matches_in(text, pattern);
    return {found.begin(), found.end()};
}

std::string joined(const std::set<std::string> &words) {
    std::string text;
    for (const std::string &word : words)
        text += word + " ";
    return text;
}

} // namespace

#define DIALECT(name, compiler, standard)                                                          \
    TEST(the_headers_give_no_warning_in_##name) {                                                  \
        check_dialect(compiler, standard);                                                         \
    }

DIALECT(c99_with_gcc, "gcc", "c99")
DIALECT(c11_with_gcc, "gcc", "c11")
DIALECT(c17_with_gcc, "gcc", "c17")
DIALECT(cpp11_with_gcc, "g++", "c++11")
DIALECT(cpp20_with_gcc, "g++", "c++20")
DIALECT(c99_with_clang, "clang", "c99")
DIALECT(c11_with_clang, "clang", "c11")
DIALECT(c17_with_clang, "clang", "c17")
DIALECT(cpp11_with_clang, "clang++", "c++11")
DIALECT(cpp20_with_clang, "clang++", "c++20")

TEST(a_host_may_keep_slurm_functions_of_its_own) {
    const std::string host = R"(
        int slurm_delta_tv(void *tv);
        #include <latmet/timers.h>
        int slurm_delta_tv(void *tv) { return tv != 0; }
        static int slurm_diff_tv_str(int one) { return one - 1; }
        int main(void) {
            DEF_TIMERS;
            START_TIMER;
            END_TIMER2("host");
            return slurm_delta_tv(0) + slurm_diff_tv_str(1);
        })";
    for (const char *mode : {"-ULATMET_DISABLE", "-DLATMET_DISABLE"}) {
        const Command compile =
            Command{"cc", mode, "-xc", "-", "-xnone", "-o", "program"} + strictly + with_shared;
        ck_assert_int_ne(run(compile, host).status, 0);
        output_of(compile + Command{"-DLATMET_NO_SLURM_FUNCTIONS"}, host);
        output_of({"./program"});
    }
}

// The linker keeps one definition of each name. It must not pair a lock that declares a hold with
// a destructor that does not end it.
TEST(a_guard_shares_no_function_with_a_disabled_build_or_with_release_0_2_0) {
    const auto functions_in = [](const char *mode) {
        output_of(Command{"g++", mode, "-O0", "-c", "-xc++", "-", "-o", "guard.o"} + strictly, R"(
            #include <latmet/latmet.hpp>
            #include <mutex>
            void take(std::mutex &mutex) { LATMET_LOCK_GUARD("lock", mutex); })");
        return distinct_matches(output_of({"nm", "--demangle", "guard.o"}),
                                " W (latmet::[^\n]*(Guard|declare)[^\n]*)");
    };
    const std::set<std::string> enabled = functions_in("-ULATMET_DISABLE");
    const std::set<std::string> disabled = functions_in("-DLATMET_DISABLE");
    ck_assert(!enabled.empty() && !disabled.empty());
    for (const std::string &function : enabled) {
        ck_assert_msg(!disabled.contains(function), "both define %s", function.c_str());
        ASSERT_LACKS(function, "latmet::detail::Guard<");
    }
}

TEST(cc_links_a_c_program_against_either_library) {
    for (const Command &library : {with_shared, Command{static_library, "-pthread", "-lm"}}) {
        output_of(Command{"cc", "-O0", every_macro, "-o", "program"} + strictly + library);
        output_of({"./program"});
    }
}

TEST(the_shared_library_needs_only_libc_and_is_never_unloaded) {
    const std::string dynamic =
        output_of({"env", "LC_ALL=C", "readelf", "--dynamic", shared_library});
    std::string libraries = joined(distinct_matches(dynamic, R"(Shared library: \[(lib[^.]*))"));
    // An unoptimised build may call sqrt.
    if (IS_OPTIMISED || libraries != "libc libm ")
        ASSERT_TEXT(libraries, "libc ");
    ASSERT_CONTAINS(dynamic, "soname: [liblatmet.so.0]");
    ASSERT_CONTAINS(dynamic, "NODELETE");
    ASSERT_LACKS(dynamic, "STATIC_TLS");
    const std::string needed = output_of({"nm", "-D", "--undefined-only", shared_library});
    for (const char *unwanted : {"alloc@", " abort", "__assert", "__cxa_guard", " _Z"})
        ASSERT_LACKS(needed, unwanted);
}

// The code is all that is mapped read-only, so it includes constants and unwind tables.
TEST(the_shared_library_has_at_most_400_kib_of_code_and_128_kib_of_bss) {
    const std::string sizes = output_of({"env", "LC_ALL=C", "size", shared_library});
    std::istringstream figures(lines_of(sizes).at(1));
    unsigned code = 0;
    unsigned data = 0;
    unsigned bss = 0;
    ck_assert(figures >> code >> data >> bss);
    ck_assert_uint_le(bss, 128UL * 1024);
#if !defined(__x86_64__) || defined(__clang__) || defined(__CET__) || defined(__SSP_STRONG__)
    skip("the limit on code is for GCC on x86-64, with no hardening");
#endif
    if (!IS_OPTIMISED)
        skip("an unoptimised build has more code");
    ck_assert_uint_le(code, 400UL * 1024);
}

TEST(the_shared_library_exports_what_the_headers_declare_and_nothing_else) {
    const std::string exported = output_of({"nm", "-D", "--defined-only", shared_library});
    const std::string headers = read_file(include + "/latmet/latmet.h") +
                                read_file(include + "/latmet/locks.h") +
                                read_file(include + "/latmet/timers.h");
    const std::set<std::string> declared =
        distinct_matches(headers, "\n"
                                  R"(LATMET_API_ [^(]*\b(latmet_\w+)\()");
    ck_assert_uint_gt(declared.size(), 20);
    ASSERT_TEXT(joined(distinct_matches(exported, R"( [^A] (\w+))")), joined(declared));
    ASSERT_TEXT(joined(distinct_matches(exported, R"( (\w+)@@LATMET_)")), joined(declared));
}

TEST(nothing_runs_when_the_library_is_loaded) {
    const std::string sections =
        output_of({"readelf", "--section-headers", "--wide", static_library});
    ASSERT_CONTAINS(sections, ".fini_array");
    ASSERT_LACKS(sections, ".init_array");
}
