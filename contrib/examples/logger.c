/* A logger for a daemon that has log levels of its own. Copy level_of and log_latmet_line, and
 * change them to use your daemon's levels and its log function.
 *
 * Slow calls, stuck calls and latmet's own trouble all come at LOG_WARNING. The first words of a
 * line tell them apart, and stay the same in every release: see LOG LINES in latmet(7). */
#include <latmet/latmet.h>

#include <stdio.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

enum level { LEVEL_ERROR, LEVEL_WARNING, LEVEL_NOTICE, LEVEL_INFO, LEVEL_DEBUG };

static void daemon_log(enum level level, const char *text) {
    static const char *const names[] = {"error", "warning", "notice", "info", "debug"};
    fprintf(stderr, "%s: %s\n", names[level], text);
}

static int begins(const char *line, const char *prefix) {
    return strncmp(line, prefix, strlen(prefix)) == 0;
}

/* A later release may add kinds of line, so an unknown line goes by its priority. */
static enum level level_of(int priority, const char *line) {
    if (begins(line, "Still running in "))
        return LEVEL_ERROR;
    if (begins(line, "latmet: "))
        return LEVEL_NOTICE;
    if (priority <= LOG_ERR) /* a deadlock */
        return LEVEL_ERROR;
    if (priority == LOG_WARNING) /* a slow call, a summary or a pause */
        return LEVEL_WARNING;
    return priority < LOG_DEBUG ? LEVEL_INFO : LEVEL_DEBUG;
}

/* The line may contain a %, so never use it as a format string. */
static void log_latmet_line(int priority, const char *line, void *unused) {
    (void)unused;
    daemon_log(level_of(priority, line), line);
}

/* Causes a line at each level. To see one about latmet's own trouble, set LATMET=nonsense. */
int main(void) {
    if (latmet_set_logger(log_latmet_line, NULL) != 0 ||
        latmet_configure("monitor=off; hang:stuck=1ms; save:limit=1s; save:interval=1min") != 0)
        return 1;
    for (int i = 0; i < 3; i++)
        LATMET_RECORD("save", 2000000000);
    LATMET_RECORD("backup", 2000000000);

    LATMET_SCOPE("hang");
    usleep(5000);
    latmet_tick();
    return 0;
}
