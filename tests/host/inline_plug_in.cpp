// Two plug-ins built from this have the same inline function, as if they shared a header.
#include <latmet/latmet.h>
#include <latmet/timers.h>

// This has default visibility, as in a plug-in built without -fvisibility=hidden.
struct Connection {
    [[gnu::noinline]] static void send() {
        DECL_LATENCY_TIMER;
        START_LATENCY_TIMER();
        LATMET_SCOPE("in_method");
        END_LATENCY_TIMER({3600, 0});
    }
};

extern "C" {

void plug_in_call() {
    Connection::send();
}

int plug_in_configure(const char *settings) {
    return latmet_configure(settings);
}

int plug_in_write(int fd) {
    return latmet_write(fd, LATMET_PROMETHEUS);
}
}
