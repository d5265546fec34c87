/* A program for the tests to run: `subject SCENE`. Its settings come from LATMET. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <latmet/latmet.h>
#include <latmet/timers.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

static void serve(void) {
    DECL_LATENCY_TIMER;
    START_LATENCY_TIMER();
    usleep(5000);
    END_LATENCY_TIMER((timespec_t){1, 0});
}

static void use_syslog(void) {
    openlog("subjectd", LOG_PID, LOG_LOCAL3);
    setlogmask(LOG_UPTO(LOG_INFO));
    DEF_TIMERS;
    START_TIMER;
    usleep(3000);
    END_TIMER3("100%s slow", 1000);
    LATMET_RECORD("masked", 2000000000);
    for (int i = 0; i < 220; i++)
        serve();
    syslog(LOG_INFO, "the program's own line");
}

/* Logs a call whose path, label and steps are made of the bytes that need the longest escapes. */
static void log_the_longest_line(void) {
    char text[256] = "";
    for (size_t i = 0; i < sizeof text - 1; i++)
        text[i] = (char)(1 + i % 31);
    LATMET_SCOPE(text);
    LATMET_SCOPE_LIMIT(text, 1);
    latmet_scope_label(text);
    for (int step = 0; step < 8; step++)
        LATMET_RECORD(text + step, 1);
}

static void step_wall_clock(const char *offset) {
    FILE *file = fopen(getenv("FAKETIME_TIMESTAMP_FILE"), "w");
    if (!file || fputs(offset, file) < 0 || fclose(file) != 0)
        exit(1);
}

/* Times calls during which the wall clock steps. Prints the size of the steps, and the longest
 * call. */
static void time_across_steps(void) {
    long longest = 0;
    for (int i = 0; i < 440; i++) {
        DEF_TIMERS;
        const time_t before = time(NULL);
        START_TIMER;
        if (i == 50 || i == 250)
            step_wall_clock(i == 50 ? "-1h\n" : "+0\n");
        serve();
        END_TIMER2("call");
        if (i == 50 || i == 250)
            printf("%+.0f h\n", difftime(time(NULL), before) / 3600);
        if (DELTA_TIMER < 5000)
            exit(1);
        longest = DELTA_TIMER > longest ? DELTA_TIMER : longest;
    }
    printf("longest %s\n", longest < 60000000 ? "is short" : "is long");
}

static void use_every_byte(void) {
    static const char *const awkward[] = {
        "\"} 1\n# TYPE x",  "\\",        "\\n", "\n", "a/", "/", "\xe2\x80\xa8", "\xed\xa0\x80",
        "\xf0\x9f\x98\x80", "{le=\"1\"}"};
    for (size_t i = 1; i < 256 + sizeof awkward / sizeof *awkward; i++) {
        const char single[] = {'<', (char)i, '>', '\0'};
        const char *text = i < 256 ? single : awkward[i - 256];
        latmet_span ended = LATMET_BEGIN(text);
        latmet_span open = LATMET_BEGIN(text);
        latmet_span_label(&ended, text);
        latmet_span_label(&open, text);
        latmet_end_limit(&ended, 1);
        LATMET_COUNT(text, 1);
    }
}

static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t both_hold_one;

static void *lock_both(void *label) {
    const int first = *(const char *)label == 'a' ? 0 : 1;
    LATMET_SCOPE("transfer");
    pthread_mutex_lock(&locks[first]);
    printf("%s %ld\n", (const char *)label, syscall(SYS_gettid));
    pthread_barrier_wait(&both_hold_one);
    LATMET_SCOPE("lock");
    latmet_scope_label(label);
    pthread_mutex_lock(&locks[1 - first]);
    return NULL;
}

static void deadlock(void) {
    pthread_t threads[2];
    pthread_barrier_init(&both_hold_one, NULL, 2);
    pthread_create(&threads[0], NULL, lock_both, "a-then-b");
    pthread_create(&threads[1], NULL, lock_both, "b-then-a");
    pause();
}

/* Works until a file called "stop" appears. */
static void keep_working(void) {
    while (access("stop", F_OK) != 0)
        serve();
}

static void wait_for_file(const char *name) {
    while (access(name, F_OK) != 0)
        usleep(2000);
}

static void become_a_daemon(void) {
    LATMET_COUNT("before", 1);
    wait_for_file("go");
    for (int descriptor = 3; descriptor < 1024; descriptor++)
        close(descriptor);
    if (setgid(4242) != 0 || setuid(4242) != 0)
        exit(1);
    LATMET_COUNT("after", 1);
    keep_working();
}

static void record_late(void) {
    LATMET_RECORD("late", 1);
}

static void record_and_leave_the_directory(void) {
    atexit(record_late);
    for (int i = 0; i < 7; i++)
        LATMET_RECORD("call", 4000000000 + (uint64_t)i * 1000);
    LATMET_RECORD("negative", -5);
    if (chdir("/") != 0)
        exit(1);
}

static void fork_two_children(void) {
    LATMET_RECORD("parent", 1);
    for (int i = 0; i < 2; i++) {
        if (fork() == 0) {
            if (i == 0)
                LATMET_RECORD("child", 1);
            exit(0);
        }
        wait(NULL);
    }
}

static void *time_requests(void *unused) {
    for (int i = 0; i < 1000; i++) {
        LATMET_SCOPE("request");
    }
    return unused;
}

static void count_fork(void) {
    LATMET_COUNT("forks", 1);
}

/* Three workers with two threads each, which stay until "stop" appears. The master has threads. */
static void serve_with_workers(void) {
    latmet_configure("");
    pthread_atfork(count_fork, NULL, NULL);
    for (int i = 0; i < 3; i++) {
        if (fork() != 0)
            continue;
        pthread_t thread;
        if (pthread_create(&thread, NULL, time_requests, NULL) != 0)
            exit(1);
        time_requests(NULL);
        pthread_join(thread, NULL);
        wait_for_file("stop");
        exit(0);
    }
    for (int status; wait(&status) > 0;) {
        if (status != 0)
            exit(1);
    }
}

static void leave_main_to_a_thread(void) {
    pthread_t thread;
    LATMET_RECORD("main", 1);
    if (pthread_create(&thread, NULL, time_requests, NULL) != 0)
        exit(1);
    pthread_exit(NULL);
}

/* Prints which C library this program runs with. */
static void name_libc(void) {
    char name[32] = "musl";
#ifdef __GLIBC__
    confstr(_CS_GNU_LIBC_VERSION, name, sizeof name);
#endif
    puts(name);
}

static void record_nothing(void) {
    latmet_configure("");
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"syslog", use_syslog},
                  {"longest", log_the_longest_line},
                  {"steps", time_across_steps},
                  {"bytes", use_every_byte},
                  {"deadlock", deadlock},
                  {"work", keep_working},
                  {"daemon", become_a_daemon},
                  {"record", record_and_leave_the_directory},
                  {"fork", fork_two_children},
                  {"workers", serve_with_workers},
                  {"leave", leave_main_to_a_thread},
                  {"libc", name_libc},
                  {"nothing", record_nothing}};
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (size_t i = 0; argc == 2 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].play();
            return 0;
        }
    }
    return 2;
}
