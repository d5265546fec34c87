#include "support/runner.hpp"

#include "support/files.hpp"

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <sstream>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <vector>

namespace test {
namespace {

// CK_TIMEOUT_MULTIPLIER scales it.
constexpr double timeout_sec = 180;
constexpr size_t max_reason_size = 256;
constexpr size_t max_excerpt_size = 1500;

std::vector<TTest> &tests() {
    static std::vector<TTest> all;
    return all;
}

std::vector<void (*)()> end_checks;
void (*current_body)();
std::string scratch;
char *skip_reason; // shared with the test's process

std::vector<void (*)()> &bodies() {
    static std::vector<void (*)()> all;
    return all;
}

void run_current(int /*iteration*/) {
    ck_assert_int_eq(chdir(scratch.c_str()), 0);
    current_body();
    for (const auto check : end_checks)
        check();
}

std::string excerpt(std::string_view text) {
    return std::string(text.substr(0, max_excerpt_size));
}

std::vector<pid_t> children() {
    std::istringstream list(
        read_file_or_empty("/proc/self/task/" + std::to_string(getpid()) + "/children"));
    std::vector<pid_t> pids;
    for (pid_t pid = 0; list >> pid;)
        pids.push_back(pid);
    return pids;
}

// Check kills the test's process group. Any process that left the group becomes this one's child,
// since this is a subreaper. Returns whether one had to be killed.
bool killed_leftovers() {
    for (int attempt = 0; attempt < 200; attempt++) {
        pid_t reaped = 0;
        while ((reaped = waitpid(-1, nullptr, WNOHANG)) > 0) {
        }
        if (reaped < 0)
            return false;
        usleep(10000);
    }
    for (const pid_t pid : children()) {
        kill(pid, SIGKILL);
        waitpid(pid, nullptr, 0);
    }
    return true;
}

// Returns why the test failed, or nothing.
std::string run_in_check(const TTest &test) {
    TCase *test_case = tcase_create(test.name);
    tcase_set_timeout(test_case, timeout_sec);
    tcase_add_test(test_case, &test);
    Suite *suite = suite_create(test.name);
    suite_add_tcase(suite, test_case);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_SILENT);
    TestResult **results = srunner_results(runner);
    std::string failure;
    if (tr_rtype(results[0]) != CK_PASS) {
        const char *file = tr_lfile(results[0]);
        failure = std::string(file != nullptr ? file : test.file) + ":" +
                  std::to_string(tr_lno(results[0])) + ": " + tr_msg(results[0]);
    }
    free(results);
    srunner_free(runner);
    return failure;
}

bool run_and_report(const TTest &test, size_t number) {
    scratch = std::filesystem::temp_directory_path() / "latmet-test-XXXXXX";
    skip_reason[0] = '\0';
    std::string failure =
        mkdtemp(scratch.data()) != nullptr ? run_in_check(test) : "no scratch directory";
    if (killed_leftovers() && failure.empty())
        failure = "it left a process behind";
    std::error_code ignored;
    std::filesystem::remove_all(scratch, ignored);

    printf("%s %zu %s", failure.empty() ? "ok" : "not ok", number, test.name);
    if (failure.empty() && skip_reason[0] != '\0')
        printf(" # SKIP %s", skip_reason);
    printf("\n");
    fflush(stdout);
    if (!failure.empty())
        fprintf(stderr, "FAILED %s: %s\n", test.name, failure.c_str());
    return failure.empty();
}

int run_all(std::string_view word) {
    void *shared =
        mmap(nullptr, max_reason_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return EXIT_FAILURE;
    skip_reason = static_cast<char *>(shared);
    prctl(PR_SET_CHILD_SUBREAPER, 1L, 0L, 0L, 0L);
    unsetenv("LATMET");
    size_t count = 0;
    bool passed = true;
    for (size_t i = 0; i < tests().size(); i++) {
        if (std::string_view(tests()[i].name).find(word) == std::string_view::npos)
            continue;
        current_body = bodies()[i];
        passed = run_and_report(tests()[i], ++count) && passed;
    }
    printf("1..%zu\n", count);
    return passed && count > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

} // namespace

Registration::Registration(const char *name, const char *file, int line, void (*body)()) noexcept {
    tests().push_back({name, run_current, file, line});
    bodies().push_back(body);
}

void skip(const std::string &reason) {
    snprintf(skip_reason, max_reason_size, "%s", reason.c_str());
    _exit(EXIT_SUCCESS);
}

const std::string &scratch_directory() {
    return scratch;
}

void check_at_end(void (*check)()) {
    end_checks.push_back(check);
}

void assert_equal(std::string_view actual, std::string_view expected, const char *file, int line) {
    ck_assert_msg(actual == expected, "%s:%d: got\n%s\nand expected\n%s", file, line,
                  excerpt(actual).c_str(), excerpt(expected).c_str());
}

void assert_contains(std::string_view text, std::string_view part, bool wanted, const char *file,
                     int line) {
    ck_assert_msg((text.find(part) != std::string_view::npos) == wanted, "%s:%d: %s\n%s\nin\n%s",
                  file, line, wanted ? "missing" : "unexpected", excerpt(part).c_str(),
                  excerpt(text).c_str());
}

} // namespace test

int main(int argc, char **argv) {
    return test::run_all(argc > 1 ? argv[1] : "");
}
