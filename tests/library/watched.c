/* Classic timers as C code has them, built with LATMET_WATCH_TIMERS. Each calls `during` while a
 * timer runs, and `after` once none should. */
#define LATMET_WATCH_TIMERS
#include "library/watched.h"

#include <latmet/timers.h>

void ended_each_way(Step during, Step after) {
    DEF_TIMERS;
    after();
    START_TIMER;
    during();
    END_TIMER;
    after();
    for (int round = 0; round < 3; round++) {
        START_TIMER;
        during();
        END_TIMER2("literal");
        after();
    }
    START_TIMER;
    during();
    END_TIMER2(tv_str);
    after();
    START_TIMER;
    during();
    (void)TIMER_DURATION_USEC();
    after();
}

static void never_ends(Step during) {
    DEF_TIMERS;
    START_TIMER;
    during();
}

void returns_early(Step during, Step after) {
    never_ends(during);
    after();
}

void restarts(Step during, Step after) {
    DEF_TIMERS;
    for (int round = 0; round < 3; round++) {
        START_TIMER;
        during();
    }
    END_TIMER2("restarted");
    after();
}

void one_after_another(Step during, Step after) {
    for (int round = 0; round < 2; round++) {
        DEF_TIMERS;
        START_TIMER;
        during();
    }
    after();
    DEF_TIMERS;
    START_TIMER;
    during();
    END_TIMER2("second");
    after();
}

void jumps_over_the_declaration(Step during, Step after) {
    for (int round = 0; round < 2; round++) {
#ifndef __clang__
        if (during != after)
            goto work;
#endif
        DEF_TIMERS;
#ifndef __clang__
    work:
#endif
        START_TIMER;
        during();
    }
    after();
}

void outlasts_a_scope(Step during, Step after) {
    DEF_TIMERS;
    {
        LATMET_SCOPE("brief");
        START_TIMER;
    }
    during();
    END_TIMER2("outlasting");
    after();
}

void inner_function(Step during) {
    DEF_TIMERS;
    START_TIMER;
    during();
    END_TIMER2("inner");
}

void outer_function(Step during) {
    DEF_TIMERS;
    START_TIMER;
    inner_function(during);
    END_TIMER2("outer");
}
