// Instructions for an empty timed block. Unlike a time, the count carries over to other machines.
#include "measure.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

namespace bench {
namespace {

// So many that the few calls that set a new maximum hardly count.
constexpr int times = 256000;
const std::string bare = "two clock reads";

double count_once(const std::string &kind, int repeats) {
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

// A call that the machine delays takes a longer path, so the least count is the truest.
double instructions_in_all(const std::string &kind, int repeats) {
    return std::min(
        {count_once(kind, repeats), count_once(kind, repeats), count_once(kind, repeats)});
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

struct TraceText {
    const char *name;
    const char *text;
};

constexpr TraceText trace_texts[] = {
    {"32 digits", "4bf92f3577b34da6a3ce929d0e0e4736"},
    {"traceparent", "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"}};

// Each sets one text again and again, as a trace ID or as a label, on one open call.
std::vector<Kind> marks() {
    std::vector<Kind> kinds;
    for (const TraceText &each : trace_texts) {
        const auto add = [&](const std::string &kind, auto on_scope, auto on_span) {
            kinds.push_back({kind + " of a scope, " + each.name, [=](int repeats) {
                                 LATMET_SCOPE("marked");
                                 for (int i = 0; i < repeats; i++)
                                     on_scope(each.text);
                             }});
            kinds.push_back({kind + " of a span, " + each.name, [=](int repeats) {
                                 latmet_span span = LATMET_BEGIN("marked");
                                 for (int i = 0; i < repeats; i++)
                                     on_span(&span, each.text);
                                 latmet_cancel(&span);
                             }});
        };
        add("trace ID", latmet_scope_trace, latmet_span_trace);
        add("label", latmet_scope_label, latmet_span_label);
    }
    return kinds;
}

void trace_ids() {
    for (const TraceText &each : trace_texts) {
        for (const char *call : {"scope", "span"}) {
            const std::string subject = std::string(call) + ", " + each.name;
            report(subject, instructions_for("trace ID of a " + subject) /
                                instructions_for("label of a " + subject));
        }
    }
}

} // namespace

void repeat_for_count(const std::string &kind, int repeats) {
    Work work = two_clock_reads;
    for (const Kind &each : main_kinds())
        work = each.name == kind ? each.work : work;
    for (const Kind &each : marks())
        work = each.name == kind ? each.work : work;
    work(repeats);
}

void measure_instructions() {
    play("Instructions, less those of two clock reads", "", instructions);
    play("Instructions to set a trace ID, over a label of the same text", "", trace_ids);
}

} // namespace bench
