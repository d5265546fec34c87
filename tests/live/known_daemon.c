/* known-daemon [NAME MICROSECONDS COUNT]...
 * Records exactly those calls, and then waits to be killed. */
#include <latmet/latmet.h>

#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
    for (int i = 1; i + 2 < argc; i += 3) {
        for (long left = strtol(argv[i + 2], NULL, 10); left > 0; left--)
            LATMET_RECORD(argv[i], strtoull(argv[i + 1], NULL, 10) * 1000);
    }
    for (;;)
        pause();
}
