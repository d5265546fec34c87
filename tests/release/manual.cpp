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
    using latmet::settings::Key;
    const std::string page = test::read_file(SOURCE_ROOT "/man/latmet-settings.5");
    for (int key = 0; key <= static_cast<int>(Key::memory); key++)
        ASSERT_CONTAINS(page, ".TP\n\\fB" + test::str(name_of(static_cast<Key>(key))) + "\\fP=");
}

TEST(the_examples_compile_and_run) {
    const std::string headers = SOURCE_ROOT "/include";
    const std::string libraries = BUILD_ROOT "/src";
    if (test::output_of({"nm", "-D", libraries + "/liblatmet.so"}).find("san_") !=
        std::string::npos)
        test::skip("a plain program cannot load a sanitized library");
    if (sizeof(void *) != 8)
        test::skip("cc may not build for this target");
    for (const std::string &page : pages_in("37")) {
        if (page.ends_with("-why.7"))
            continue;
        const bool is_cpp = page.ends_with("_cpp.3");
        const std::string name = page.substr(page.rfind('/') + 1) + (is_cpp ? ".cpp" : ".c");
        test::write_file(name, example_in(page));
        test::output_of({is_cpp ? "c++" : "cc", "-Wall", "-Wextra", "-Werror", "-pthread", name,
                         "-I" + headers, "-L" + libraries, "-llatmet", "-o", name + ".out"});
        test::output_of(
            {"env", "LATMET=log=stderr", "LD_LIBRARY_PATH=" + libraries, "./" + name + ".out"});
    }
}

TEST(mandoc_finds_no_fault) {
    test::require_program("mandoc");
    for (const std::string &page : pages_in("1357"))
        ASSERT_TEXT(test::run({"mandoc", "-T", "lint", page}).out, "");
}
