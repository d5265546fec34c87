#include "settings/rule.hpp"
#include "support/files.hpp"
#include "support/library.hpp"
#include "support/process.hpp"

#include <set>

namespace {

// In sorted order, the pages of these sections.
std::vector<std::string> pages_in(std::string_view sections) {
    std::vector<std::string> pages;
    for (const std::string &name : test::files_in(SOURCE_ROOT "/man")) {
        if (sections.find(name.back()) != std::string_view::npos)
            pages.push_back(SOURCE_ROOT "/man/" + name);
    }
    ck_assert(!pages.empty());
    return pages;
}

std::vector<std::string> lines_from(const std::string &script) {
    auto lines = test::lines_of(test::output_of({"env", "-C", SOURCE_ROOT, "sh", "-c", script}));
    ck_assert_msg(!lines.empty(), "nothing from: %s", script.c_str());
    return lines;
}

// The names that the script prints and that no NAME section has.
std::string without_a_page(const std::string &script) {
    const auto names =
        lines_from(R"(sed -sn '/^\.SH NAME/,/^\\- /{/^[.\\]/!p}' man/*.3 | tr -s ', ' '\n')");
    const std::set<std::string> documented(names.begin(), names.end());
    std::string missing;
    for (const std::string &name : lines_from(script))
        missing += documented.contains(name) ? "" : name + ' ';
    return missing;
}

// The first block under EXAMPLES, with roff's escapes undone.
std::string example_in(const std::string &page) {
    return test::output_of(
        {"sed", "-n", R"(/^\.SH EXAMPLES/,/^\.EE/{/^\./d;s/\\-/-/g;s/\\(aq/'/g;s/\\e/\\/g;p})",
         page});
}

// The lines inside the README's `number`th fenced block, counting from 1.
std::vector<std::string> readme_block(int number) {
    return lines_from("awk '/^```/ { fences++; next } fences == " + std::to_string(2 * number - 1) +
                      "' README.md");
}

void require_cc_can_use_the_library() {
    if (test::output_of({"nm", "-D", BUILD_ROOT "/src/liblatmet.so"}).find("san_") !=
        std::string::npos)
        test::skip("a plain program cannot load a sanitized library");
    if (sizeof(void *) != 8)
        test::skip("cc may not build for this target");
}

// Builds a program in the current directory, runs it, and returns what it printed and logged.
std::string build_and_run(const std::string &source, const std::string &program,
                          const std::string &flag = "-O0", const std::string &settings = "") {
    const std::string headers = SOURCE_ROOT "/include";
    const std::string libraries = BUILD_ROOT "/src";
    test::output_of({source.ends_with(".cpp") ? "c++" : "cc", "-Wall", "-Wextra", "-Werror", flag,
                     "-pthread", source, "-I" + headers, "-L" + libraries, "-llatmet", "-o",
                     program});
    return test::output_of({"env", "LATMET=log=stderr;" + settings, "LD_LIBRARY_PATH=" + libraries,
                            "sh", "-c", "./" + program + " 2>&1"});
}

std::string without_digits(std::string text) {
    std::erase_if(text, [](char byte) { return byte >= '0' && byte <= '9'; });
    return text;
}

} // namespace

TEST(every_export_has_a_page) {
    ASSERT_TEXT(without_a_page("nm -D --defined-only '" BUILD_ROOT "/src/liblatmet.so' | "
                               R"(sed -n 's/.* T \([^@]*\).*/\1/p')"),
                "");
}

TEST(every_public_macro_and_inline_function_has_a_page) {
    ASSERT_TEXT(without_a_page(R"(sed -nE 's/^#define (\w+).*/\1/p
                                           s/^static inline [^(]*\b(\w+)\(.*/\1/p' \
                                      include/latmet/* | grep -vE '(_|_H|_HPP|_of)$')"),
                "");
}

TEST(every_page_is_installed) {
    const std::string build_file = test::read_file(SOURCE_ROOT "/man/meson.build");
    for (const std::string &page : pages_in("1357"))
        ASSERT_CONTAINS(build_file, "'" + page.substr(page.rfind('/') + 1) + "'");
}

TEST(every_call_states_its_thread_safety) {
    for (const std::string &page : pages_in("3"))
        ASSERT_CONTAINS(test::read_file(page), ".SH THREAD SAFETY\n");
}

TEST(every_setting_is_described) {
    const std::string page = test::read_file(SOURCE_ROOT "/man/latmet-settings.5");
    for (const latmet::settings::Key key : latmet::settings::all_keys)
        ASSERT_CONTAINS(page, ".TP\n\\fB" + test::str(name_of(key)) + "\\fP=");
}

TEST(the_examples_compile_and_run) {
    require_cc_can_use_the_library();
    for (const std::string &page : pages_in("37")) {
        if (page.ends_with("-why.7") || page.ends_with("-upgrading.7"))
            continue;
        const bool is_cpp = page.ends_with("_cpp.3");
        const std::string name = page.substr(page.rfind('/') + 1) + (is_cpp ? ".cpp" : ".c");
        test::write_file(name, example_in(page));
        build_and_run(name, name + ".out");
    }
}

TEST(the_readme_opens_with_an_example_program_and_its_output) {
    require_cc_can_use_the_library();
    const std::string source = SOURCE_ROOT "/contrib/examples/timers.c";
    for (const std::string &line : readme_block(1))
        ASSERT_CONTAINS(test::read_file(source), line + '\n');
    const std::string output = without_digits(build_and_run(source, "timers"));
    for (const std::string &line : readme_block(2))
        ASSERT_CONTAINS(output, without_digits(line) + '\n');
}

TEST(the_readme_shows_the_stack_that_its_stalling_program_logs) {
    require_cc_can_use_the_library();
#if !defined(__x86_64__) && !defined(__aarch64__)
    test::skip("latmet takes stacks only on x86-64 and AArch64");
#endif
    test::require_program("eu-stack"); // it depends on libdw
    const std::string output =
        build_and_run(SOURCE_ROOT "/contrib/examples/stall.c", "stall", "-DLATMET_WATCH_TIMERS",
                      "stack=on; stuck=500ms; period=100ms");
    const std::string stack = lines_from(R"(grep -o 'stack="[^"]*"' README.md)").at(0);
    ASSERT_CONTAINS(output, "Still running in save_state: ");
    ASSERT_CONTAINS(output, stack.substr(stack.find("poll < ")));
}

TEST(mandoc_finds_no_fault) {
    test::require_program("mandoc");
    for (const std::string &page : pages_in("1357"))
        ASSERT_TEXT(test::run({"mandoc", "-T", "lint", page}).out, "");
}
