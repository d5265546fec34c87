/* The program that wrote published/. See README.md. */
#include <latmet/latmet.h>

#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
    /* The second duration does not fit in 32 bits. */
    LATMET_RECORD("query", 1000000);
    latmet_record_failed(LATMET_SITE("query"), 5000000000);
    if (argc > 1 && strcmp(argv[1], "flush") == 0)
        _exit(latmet_flush() != 0);
    return 0;
}
