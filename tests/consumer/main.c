/* A user's C program: one slow call, on the real clock. */
#include <latmet/timers.h>
#include <unistd.h>

int main(void) {
    DEF_TIMERS;
    START_TIMER;
    usleep(5000);
    END_TIMER3("consumer", 1000);
    return DELTA_TIMER >= 5000 ? 0 : 1;
}
