// A thousand places in the code, each with its own name, taken in turn.
#include "measure.hpp"

// clang-format off
#define TEN(each, n) each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) \
                     each(n##5) each(n##6) each(n##7) each(n##8) each(n##9)
#define HUNDRED(each, n) TEN(each, n##0) TEN(each, n##1) TEN(each, n##2) TEN(each, n##3) \
    TEN(each, n##4) TEN(each, n##5) TEN(each, n##6) TEN(each, n##7) TEN(each, n##8) TEN(each, n##9)
#define THOUSAND(each) HUNDRED(each, 0) HUNDRED(each, 1) HUNDRED(each, 2) HUNDRED(each, 3) \
    HUNDRED(each, 4) HUNDRED(each, 5) HUNDRED(each, 6) HUNDRED(each, 7) HUNDRED(each, 8) HUNDRED(each, 9)

// The linter learns nothing from the other 990.
#ifdef __clang_analyzer__
#define EVERY_SITE(each) TEN(each, 00)
#else
#define EVERY_SITE(each) THOUSAND(each)
#endif

#define DEFINE_SITES(n) \
    [[gnu::noinline]] void classic_##n() { EMPTY_CLASSIC("classic " #n); } \
    [[gnu::noinline]] void latency_##n() { EMPTY_LATENCY(); } \
    [[gnu::noinline]] void scope_##n() { LATMET_SCOPE("scope " #n); }
#define CALL_CLASSIC(n) classic_##n();
#define CALL_LATENCY(n) latency_##n();
#define CALL_SCOPE(n) scope_##n();
// clang-format on

#define EACH_IN_TURN(call)                                                                         \
    [](int times) {                                                                                \
        for (int i = 0; i < times; i += 1000) {                                                    \
            EVERY_SITE(call)                                                                       \
        }                                                                                          \
    }

namespace bench {
namespace {

EVERY_SITE(DEFINE_SITES)

void thousand_sites() {
    for (const int threads : {1, 2}) {
        const std::string on = threads == 1 ? ", 1 thread" : ", 2 threads";
        report("END_TIMER2" + on,
               compare(EACH_IN_TURN(CALL_CLASSIC), BENCH_WORK(classic_000()), threads));
        report("latency timer" + on,
               compare(EACH_IN_TURN(CALL_LATENCY), BENCH_WORK(latency_000()), threads));
        report("scope" + on, compare(EACH_IN_TURN(CALL_SCOPE), BENCH_WORK(scope_000()), threads));
    }
}

} // namespace

void measure_many_sites() {
    play("1,000 sites in turn, over a single hot site", "", thousand_sites);
}

} // namespace bench
