/* A plug-in that uses latmet, also while it is loaded and unloaded. */
#include <latmet/latmet.h>
#include <latmet/timers.h>

void plug_in_call(void) {
    DECL_LATENCY_TIMER;
    START_LATENCY_TIMER();
    LATMET_SCOPE("in_plug_in");
    latmet_scope_label("a label in the plug-in's memory");
    END_LATENCY_TIMER((timespec_t){3600, 0});
}

/* Each reaches the copy of latmet that the plug-in is linked with. */
int plug_in_configure(const char *settings) {
    return latmet_configure(settings);
}

int plug_in_write(int fd) {
    return latmet_write(fd, LATMET_PROMETHEUS);
}

__attribute__((constructor)) static void loaded(void) {
    LATMET_SCOPE(__func__);
}

__attribute__((destructor)) static void unloaded(void) {
    LATMET_SCOPE(__func__);
}
