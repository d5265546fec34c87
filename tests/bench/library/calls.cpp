// What an empty timed block costs.
#include "measure.hpp"

#include <cmath>
#include <random>
#include <vector>

namespace bench {
namespace {

struct Costs {
    double on_one;
    double on_two;
};

Costs on_one_and_two_threads(const Kind &kind) {
    const Ratio one = compare(kind.work, two_clock_reads, 1);
    const Ratio two = compare(kind.work, two_clock_reads, 2);
    report(kind.name + ", 1 thread", one);
    report(kind.name + ", 2 threads", two);
    return {one.value, two.value};
}

void measure_main_kinds() {
    for (const Kind &kind : main_kinds()) {
        const Costs costs = on_one_and_two_threads(kind);
        report(kind.name + ", 2 threads over 1", costs.on_two / costs.on_one);
    }
}

void against_hdr_histogram() {
    const Work hdr = hdr_histogram_for_each_thread();
    if (!hdr) {
        skip("HdrHistogram_c is not installed.");
        return;
    }
    for (const int threads : {1, 2}) {
        const std::string on = threads == 1 ? ", 1 thread" : ", 2 threads";
        const Ratio own = compare(hdr, two_clock_reads, threads);
        report("HdrHistogram_c" + on, own);
        // The two take turns with each other, so that both meet the machine in the same state.
        for (const Kind &kind : main_kinds()) {
            report(kind.name + " above it" + on,
                   (compare(kind.work, hdr, threads).value - 1) * own.value);
        }
    }
}

void off_inside_another(int times) {
    LATMET_SCOPE("outer");
    for (int i = 0; i < times; i++) {
        LATMET_SCOPE("off");
    }
}

void stages_of_one_span(int times) {
    latmet_span span = LATMET_BEGIN("staged");
    for (int i = 0; i < times; i += 2) {
        LATMET_STAGE(&span, "queue");
        LATMET_STAGE(&span, "run");
    }
    latmet_end(&span);
}

void stages() {
    on_one_and_two_threads({"stage", stages_of_one_span});
}

void default_clock() {
    report("two clock reads", compare(two_clock_reads, two_clock_reads, 1));
    measure_main_kinds();
    on_one_and_two_threads(
        { "span", BENCH_WORK(latmet_span span = LATMET_BEGIN("span"); latmet_end(&span)) });
    on_one_and_two_threads({"switched-off scope", BENCH_WORK(LATMET_SCOPE("off"))});
    on_one_and_two_threads({"switched-off scope inside another", off_inside_another});
    on_one_and_two_threads({"counter", BENCH_WORK(LATMET_COUNT("counter", 1))});
}

void cycle_counter() {
    if (exported(LATMET_JSON).find(R"("clock":"tsc")") == std::string::npos) {
        skip("the kernel does not keep time with the counter here.");
        return;
    }
#ifdef __x86_64__
    report("two bare rdtsc",
           compare(BENCH_WORK(__builtin_ia32_rdtsc(); __builtin_ia32_rdtsc()), two_clock_reads, 1));
#endif
    measure_main_kinds();
}

// Changing a setting takes too long for one turn, so each side is compared with clock reads.
void report_cost_of(const char *on, const char *off) {
    for (const Kind &kind : main_kinds()) {
        const auto cost_with = [&](const char *setting) {
            latmet_configure(setting);
            return compare(kind.work, two_clock_reads, 1).value;
        };
        const double before = cost_with(off);
        const double with = cost_with(on);
        report(kind.name + ", " + on, 2 * with / (before + cost_with(off)));
    }
}

void features() {
    report_cost_of("cause=on", "cause=off");
    report_cost_of("monitor=on", "monitor=off");
}

void ten_deep(int times) {
    for (int i = 0; i < times; i += 10) {
        LATMET_SCOPE("0");
        LATMET_SCOPE("1");
        LATMET_SCOPE("2");
        LATMET_SCOPE("3");
        LATMET_SCOPE("4");
        LATMET_SCOPE("5");
        LATMET_SCOPE("6");
        LATMET_SCOPE("7");
        LATMET_SCOPE("8");
        LATMET_SCOPE("9");
    }
}

// An empty block cannot take a second, so the durations are recorded beside two clock reads.
Work recording(const char *name, double decades) {
    std::mt19937 random(1);
    std::vector<uint64_t> durations(65536);
    for (uint64_t &ns : durations)
        ns = static_cast<uint64_t>(
            100 * std::pow(10, std::uniform_real_distribution(0.0, decades)(random)));
    return [durations, site = latmet_get_site(name)](int times) {
        thread_local size_t next;
        for (int i = 0; i < times; i++) {
            two_clock_reads(1);
            latmet_record(site, durations[next++ % 65536]);
        }
    };
}

void harder_work() {
    for (const int threads : {1, 2}) {
        const std::string on = threads == 1 ? ", 1 thread" : ", 2 threads";
        report("scopes ten deep" + on, compare(ten_deep, BENCH_WORK(LATMET_SCOPE("one")), threads));
        report("durations over six decades" + on,
               compare(recording("spread", 6), recording("same", 0), threads));
    }
}

} // namespace

// NOLINTBEGIN(bugprone-lambda-function-name): any name will do
std::vector<Kind> main_kinds() {
    return {{"END_TIMER2", BENCH_WORK(EMPTY_CLASSIC("classic"))},
            {"latency timer", BENCH_WORK(EMPTY_LATENCY())},
            {"scope", BENCH_WORK(LATMET_SCOPE("scope"))}};
}
// NOLINTEND(bugprone-lambda-function-name)

void measure_calls() {
    play("Default clock, over two clock reads", "off:enabled=off", default_clock);
    play("A stage of a span, over two clock reads", "limit=off", stages);
    play("Beside a histogram for each thread, over two clock reads", "", against_hdr_histogram);
    play("clock=tsc, over two clock reads", "clock=tsc", cycle_counter);
    play("Features, over the same call without", "", features);
    play("Harder work, over a single hot site", "", harder_work);
}

} // namespace bench
