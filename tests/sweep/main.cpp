// The sweep runs a small service again and again. Each time, one of its calls to the file system
// fails, takes seconds or is the process's last (faults.cpp), or the daemon or its machine changes
// something under it (circumstances.cpp). One invariant must hold after every run:
//
//   - Each host exits as it would have without latmet.
//   - The total equals the true count. Or it is less, `report` warns, and latmet_failures_total has
//     risen.
//   - No exported counter has fallen, except to a new epoch.
//   - The next start publishes normally.
//
// A reader that meets a fault gives the right figures, or says that it has trouble.
//
// The exceptions are losses of which nothing can be recorded:
//
//   1. A killed process loses its calls since its last tick.
//   2. A process that cannot write to the publish directory from before its first tick until its
//      exit loses all its calls. It must say so in its log.
//   3. If a service's whole directory is removed as its last process ends, `report` finds nothing,
//      and says so.
//
// The sweep knows the library only by its public interface, and the command by its output, so it
// runs on any release from 0.2.0. It prints TAP.
#include "cases.hpp"
#include "sandbox.hpp"

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <fnmatch.h>
#include <random>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

namespace sweep {
namespace {

constexpr const char *usage =
    "usage: sweep [--library FILE] [--command FILE] [--jobs N] [--sample N [--seed N]]\n"
    "             [--list] [--verbose] [PATTERN... | --script STEPS]\n"
    "A pattern, such as 'compact/*/EIO', chooses cases by name. --verbose prints each step.\n";

struct Options {
    std::filesystem::path home = std::filesystem::canonical("/proc/self/exe").parent_path();
    Programs programs{home / "sweep-host", home / "libsweep-shim.so", SWEEP_LIBRARY, SWEEP_COMMAND};
    size_t jobs = static_cast<size_t>(sysconf(_SC_NPROCESSORS_ONLN));
    size_t sample = 0;
    unsigned seed = 1;
    bool lists = false;
    bool is_verbose = false;
    Words patterns;
    std::string script; // to run in place of the cases: see trial.hpp
    std::string rerun;  // the command line for a case, without its name
};

Options parse_options(const Words &words) {
    Options options;
    options.rerun = words[0];
    for (size_t i = 1; i < words.size(); i++) {
        const std::string &word = words[i];
        if (word == "--library" || word == "--command") {
            std::string &path =
                word == "--library" ? options.programs.library : options.programs.command;
            path = std::filesystem::canonical(words.at(++i));
            options.rerun += text_of(' ', word, ' ', path);
        } else if (word == "--jobs") {
            options.jobs = std::max(std::stoul(words.at(++i)), 1UL);
        } else if (word == "--sample") {
            options.sample = std::stoul(words.at(++i));
        } else if (word == "--seed") {
            options.seed = static_cast<unsigned>(std::stoul(words.at(++i)));
        } else if (word == "--script") {
            options.script = words.at(++i);
        } else if (word == "--list") {
            options.lists = true;
        } else if (word == "--verbose") {
            options.is_verbose = true;
        } else if (word.starts_with("--")) {
            throw std::invalid_argument("there is no option " + word);
        } else {
            options.patterns.push_back(word);
        }
    }
    return options;
}

// Runs `work` in so many sandboxes at once, and gives each line that they send to `receive`.
void run_jobs(const Options &options, size_t jobs, const std::function<void(Stage &, int)> &work,
              const std::function<void(const Words &)> &receive) {
    std::string scratch = std::filesystem::temp_directory_path() / "latmet-sweep-XXXXXX";
    int ends[2];
    if (mkdtemp(scratch.data()) == nullptr || pipe(ends) != 0)
        throw Failure{"cannot make " + scratch};
    const auto job = [&] {
        try {
            Stage stage(options.programs, scratch);
            work(stage, ends[1]);
            return 0;
        } catch (const Failure &failure) {
            dprintf(STDERR_FILENO, "sweep: %s\n", failure.what.c_str());
            return 1;
        }
    };
    std::vector<pid_t> children(jobs);
    for (pid_t &child : children)
        child = start_in_sandbox(scratch, job);
    close(ends[1]);
    FILE *lines = fdopen(ends[0], "r");
    for (char line[4096]; lines != nullptr && fgets(line, sizeof line, lines) != nullptr;)
        receive(split(replaced(line, "\n", ""), '\t'));
    if (lines != nullptr)
        fclose(lines);
    int worst_status = 0;
    for (const pid_t child : children) {
        int status = 1;
        waitpid(child, &status, 0);
        worst_status = std::max(worst_status, status);
    }
    std::filesystem::remove(scratch);
    if (WEXITSTATUS(worst_status) == sweep_status_of_refusal)
        throw Skip{"it needs mount and pid namespaces"};
    if (worst_status != 0)
        throw Failure{"a job ended early"};
}

// The names of all cases, and for a fault the file in its call.
using Names = std::vector<std::pair<std::string, std::string>>;

Names list_cases(const Options &options) {
    Names names;
    run_jobs(
        options, 1,
        [](Stage &stage, int output) {
            for (const auto &[name, file] : list_faults(stage))
                dprintf(output, "%s\t%s\n", name.c_str(), file.c_str());
        },
        [&](const Words &line) { names.emplace_back(line.at(0), line.at(1)); });
    const auto is_of_monitor = [](const auto &named) {
        return named.first.ends_with("/slow-exit");
    };
    if (std::none_of(names.begin(), names.end(), is_of_monitor))
        throw Failure{"the shim sees none of the monitor's calls"};
    for (const auto &[name, script] : circumstances())
        names.emplace_back(name, "");
    return names;
}

Names choose_cases(const Options &options) {
    if (!options.script.empty())
        return {{options.script, ""}};
    Names names = list_cases(options);
    std::erase_if(names, [&](const auto &named) {
        return !options.patterns.empty() &&
               std::none_of(options.patterns.begin(), options.patterns.end(),
                            [&](const std::string &pattern) {
                                return fnmatch(pattern.c_str(), named.first.c_str(), 0) == 0;
                            });
    });
    if (names.empty())
        throw Failure{"no case has such a name"};
    if (options.sample == 0)
        return names;
    // Each call has many errors and most are alike, so the other cases get half of the sample.
    std::shuffle(names.begin(), names.end(), std::mt19937(options.seed));
    size_t taken[2] = {};
    std::erase_if(names, [&](const auto &named) {
        const bool is_error = contains(named.first, "/E") && !named.first.ends_with("/ENOENT");
        return !is_essential(named.first) && ++taken[is_error ? 1 : 0] > options.sample / 2;
    });
    return names;
}

// Takes a case's name, or a script. Returns "ok", or "skip" or "fail" with a tab and the reason.
std::string outcome_of(Stage &stage, const std::string &name) {
    try {
        const std::optional<Case> fault = find_fault(name);
        const std::string &script =
            circumstances().contains(name) ? circumstances().at(name) : name;
        run_case(stage, fault.value_or(Case{script, {}}));
        return "ok";
    } catch (const Skip &skip) {
        return "skip\t" + skip.reason;
    } catch (const Failure &failure) {
        return "fail\t" + failure.what;
    } catch (const std::exception &error) {
        return text_of("fail\tscript: ", error.what());
    }
}

// A case that fails or is skipped gets a line. Those that pass get one for each first part of a
// name.
int run_cases(const Options &options, const Names &names) {
    auto *next = new (mmap(nullptr, sizeof(std::atomic<size_t>), PROT_READ | PROT_WRITE,
                           MAP_SHARED | MAP_ANONYMOUS, -1, 0)) std::atomic<size_t>(0);
    std::map<std::string, size_t> passed;
    std::map<std::string, size_t> outcomes;
    std::map<std::string, size_t> failures; // by kind
    size_t lines = 0;
    const auto work = [&](Stage &stage, int output) {
        stage.is_verbose = options.is_verbose;
        for (size_t i = 0; (i = (*next)++) < names.size();)
            dprintf(output, "%zu\t%s\n", i, outcome_of(stage, names[i].first).c_str());
    };
    run_jobs(options, std::min(options.jobs, names.size()), work, [&](const Words &line) {
        const auto &[name, file] = names.at(std::stoul(line.at(0)));
        outcomes[line.at(1)]++;
        if (line[1] == "ok")
            passed[split(name, '/')[0]]++;
        else if (line[1] == "skip")
            printf("ok %zu %s # SKIP %s\n", ++lines, name.c_str(), line.at(2).c_str());
        else
            printf("not ok %zu %s%s: %s\n", ++lines, name.c_str(),
                   file.empty() ? "" : (" on " + file).c_str(), line.at(2).c_str());
        if (line[1] == "fail")
            failures[split(line[2], ':')[0]]++;
    });
    for (const auto &[group, count] : passed)
        printf("ok %zu %s: %zu cases\n", ++lines, group.c_str(), count);
    printf("1..%zu\n# %zu cases: %zu passed, %zu failed, %zu skipped\n", lines, names.size(),
           outcomes["ok"], outcomes["fail"], outcomes["skip"]);
    if (failures.empty())
        return 0;
    for (const auto &[kind, count] : failures)
        printf("# %zu failed as \"%s\"\n", count, kind.c_str());
    printf("# To see one step by step: %s --verbose NAME\n", options.rerun.c_str());
    return 1;
}

} // namespace
} // namespace sweep

int main(int argc, char **argv) try {
    setvbuf(stdout, nullptr, _IOLBF, 0);
    const sweep::Options options = sweep::parse_options({argv, argv + argc});
    const sweep::Names names = sweep::choose_cases(options);
    if (!options.lists)
        return sweep::run_cases(options, names);
    for (const auto &[name, file] : names)
        printf("%s %s\n", name.c_str(), file.c_str());
    return 0;
} catch (const sweep::Skip &skip) {
    printf("ok 1 sweep # SKIP %s\n1..1\n", skip.reason.c_str());
    return 0;
} catch (const sweep::Failure &failure) {
    fprintf(stderr, "sweep: %s\n", failure.what.c_str());
    return 2;
} catch (const std::exception &error) {
    fprintf(stderr, "sweep: %s\n%s", error.what(), sweep::usage);
    return 2;
}
