// The library's benchmark. `bench-library WORD` runs the parts with WORD in their title.
#include "measure.hpp"

#include <cstdio>

int main(int argc, char **argv) {
    if (argc == 4 && argv[1] == std::string("--repeat")) {
        bench::repeat_for_count(argv[2], std::stoi(argv[3]));
        return 0;
    }
    bench::choose_scenes(argc > 1 ? argv[1] : "");
    bench::measure_calls();
    bench::measure_instructions();
    bench::measure_watched_timers();
    bench::measure_others();
    bench::measure_many_sites();
    bench::measure_state();
    bench::measure_why();
    bench::measure_services();
    bench::measure_daemon();
    printf("\nTargets missed: %d\n", bench::targets_missed());
    return bench::targets_missed() == 0 ? 0 : 1;
}
