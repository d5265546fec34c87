// Instructions for an empty timed block. Unlike a time, the count carries over to other machines.
#include "measure.hpp"

#include <cstdio>
#include <cstdlib>
#include <filesystem>

namespace bench {
namespace {

constexpr int times = 128000;
const std::string bare = "two clock reads";

double instructions_in_all(const std::string &kind, int repeats) {
    const std::string command =
        "valgrind --tool=cachegrind --cache-sim=no --cachegrind-out-file=/dev/stdout --quiet '" +
        std::filesystem::read_symlink("/proc/self/exe").string() + "' --repeat '" + kind + "' " +
        std::to_string(repeats) + " 2>/dev/null | sed -n 's/^summary: //p'";
    FILE *output = popen(command.c_str(), "r");
    double count = 0;
    if (output == nullptr || fscanf(output, "%lf", &count) != 1 || pclose(output) != 0) {
        fputs("Valgrind gave no count.\n", stderr);
        exit(1);
    }
    return count;
}

// The difference of two runs leaves out the start and the first calls.
double instructions_for(const std::string &kind) {
    return (instructions_in_all(kind, 2 * times) - instructions_in_all(kind, times)) / times;
}

void instructions() {
    const double clock_reads = instructions_for(bare);
    for (const Kind &kind : main_kinds())
        report(kind.name, instructions_for(kind.name) - clock_reads);
}

} // namespace

void repeat_for_count(const std::string &kind, int repeats) {
    Work work = two_clock_reads;
    for (const Kind &each : main_kinds())
        work = each.name == kind ? each.work : work;
    work(repeats);
}

void measure_instructions() {
    play("Instructions, less those of two clock reads", "", instructions);
}

} // namespace bench
