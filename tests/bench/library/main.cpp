// The library's benchmark. `bench-library WORDS` runs the scenes with one of WORDS in their title.
#include "measure.hpp"

int main(int argc, char **argv) {
    if (argc == 4 && argv[1] == std::string("--repeat")) {
        bench::repeat_for_count(argv[2], std::stoi(argv[3]));
        return 0;
    }
    bench::choose_scenes({argv + 1, argv + argc});
    bench::measure_calls();
    bench::measure_instructions();
    bench::measure_watched_timers();
    bench::measure_others();
    bench::measure_many_sites();
    bench::measure_state();
    bench::measure_why();
    bench::measure_stacks();
    bench::measure_services();
    bench::measure_short_workers();
    bench::measure_daemon();
    return bench::finish_scenes() ? 0 : 1;
}
