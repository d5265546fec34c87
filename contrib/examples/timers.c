/* The program on the README's first screen: a classic timer and a latency timer.
 * Run it with LATMET=log=stderr to see its lines, which otherwise go to syslog. */
#include <latmet/timers.h>

#include <stdio.h>
#include <unistd.h>

/* These two stand for the real work. */
static void write_state_file(void) {
    usleep(300000);
}

static void answer_client(void) {
    usleep(2000);
}

static void save_state(void) {
    DEF_TIMERS;
    START_TIMER;
    write_state_file();
    END_TIMER3("save_state", 250000); /* warn above 250 ms */
}

static void serve(void) {
    DECL_LATENCY_TIMER;
    START_LATENCY_TIMER();
    answer_client();
    latency_metric_rc_t rc = END_LATENCY_TIMER((timespec_t){1, 0});
    if (rc.avg > 0) /* once a second */
        printf("rolling average: %.6f s\n", rc.avg);
}

int main(void) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    save_state();
    for (int i = 0; i < 600; i++)
        serve();
    return 0;
}
