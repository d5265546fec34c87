// A program that times a call at each stage from its loading to its end.
#include "latmet/latmet.h"

#include <cstdlib>

namespace {

struct Timed {
    const char *last_name;

    Timed(const char *first, const char *last) : last_name(last) { LATMET_SCOPE(first); }
    ~Timed() { LATMET_SCOPE(last_name); }
};

const Timed global("static_constructor", "static_destructor");

[[gnu::constructor(101)]] void first_constructor() {
    LATMET_SCOPE(__func__);
    atexit([] { LATMET_SCOPE("exit_handler"); });
}

[[gnu::destructor]] void last_destructor() {
    LATMET_SCOPE(__func__);
}

} // namespace

int main() {
    thread_local const Timed local("main", "thread_local_destructor");
}
