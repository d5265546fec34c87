/* Run it with LATMET=log=stderr to see its one slow call. */
#include <latmet/timers.h>
#include <unistd.h>

int main(void) {
    DEF_TIMERS;
    START_TIMER;
    usleep(5000);
    END_TIMER3("save_state", 1000);
    return 0;
}
