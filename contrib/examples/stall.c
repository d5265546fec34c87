/* A stall in code that nobody timed. The program has a single timer, in save_state, and the log
 * names the function below it that is blocked.
 *
 *   cc -DLATMET_WATCH_TIMERS stall.c $(pkg-config --cflags --libs latmet)
 *   LATMET='log=stderr; stack=on; stuck=500ms' ./a.out
 *
 * The flag lets latmet see a START_TIMER that has not ended yet. `stack=on` needs libdw. */
#include <latmet/timers.h>

#include <poll.h>

/* A function that is inlined has no frame, and a compiler would inline ones as small as these. */
#define NOT_INLINED __attribute__((noinline))

/* This stands for a library that waits for a server which never answers. */
NOT_INLINED static int ask_directory(void) {
    return poll(NULL, 0, 1500) > 0 ? 1000 : -1;
}

NOT_INLINED static int look_up_group(void) {
    const int group = ask_directory();
    return group >= 0 ? group : 0;
}

NOT_INLINED static int save_state(void) {
    DEF_TIMERS;
    START_TIMER;
    const int group = look_up_group();
    END_TIMER3("save_state", 250000);
    return group;
}

int main(void) {
    return save_state() != 0;
}
