/* A small key-value daemon, timed with the classic macros and with scopes.
 *
 *   exampled SOCKET JOURNAL
 *
 * Worker threads serve a Unix socket, one request a line:
 *   get KEY, put KEY VALUE, compact   the real work; a put is synced to the journal
 *   sleep MS, spin MS, wedge          trouble on demand; a wedge never returns
 * It logs to syslog, and runs until SIGINT or SIGTERM. */
#include "unix_socket.h"

#include <latmet/latmet.h>
#include <latmet/timers.h>

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <syslog.h>
#include <unistd.h>

enum { WORKERS = 8, SLOTS = 1024, FIELD_SIZE = 64, SLOW_SYNC_USEC = 250000 };

static struct entry {
    char key[FIELD_SIZE];
    char value[FIELD_SIZE];
} table[SLOTS];

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t journal_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t never_unlocked = PTHREAD_MUTEX_INITIALIZER;
static int journal;
static int listener;

/* A cache: a new key takes the place of whichever had its slot. */
static struct entry *slot_for(const char *key) {
    unsigned hash = 0;
    while (*key)
        hash = hash * 31 + (unsigned char)*key++;
    return &table[hash % SLOTS];
}

/* The classic pair: a warning if the block takes longer than the limit. */
static bool sync_journal(void) {
    DEF_TIMERS;
    START_TIMER;
    const bool synced = fsync(journal) == 0;
    END_TIMER3("journal/fsync", SLOW_SYNC_USEC);
    return synced;
}

static void get(const char *key, char *reply) {
    LATMET_SCOPE("get");
    pthread_mutex_lock(&table_lock);
    const struct entry entry = *slot_for(key);
    pthread_mutex_unlock(&table_lock);
    if (strcmp(entry.key, key) == 0) {
        LATMET_COUNT("cache/hit", 1);
        snprintf(reply, FIELD_SIZE, "%s", entry.value);
    } else {
        LATMET_COUNT("cache/miss", 1);
        snprintf(reply, FIELD_SIZE, "missing");
    }
}

static bool append(const struct entry *entry) {
    LATMET_SCOPE("append");
    return dprintf(journal, "%s %s\n", entry->key, entry->value) > 0;
}

static bool put(const struct entry *entry) {
    LATMET_SCOPE("put");
    latmet_scope_label(entry->key);
    pthread_mutex_lock(&journal_lock);
    const bool appended = append(entry);
    pthread_mutex_lock(&table_lock);
    *slot_for(entry->key) = *entry;
    pthread_mutex_unlock(&table_lock);
    pthread_mutex_unlock(&journal_lock);
    return appended && sync_journal();
}

static bool compact(void) {
    LATMET_SCOPE("compact");
    pthread_mutex_lock(&journal_lock);
    bool written = ftruncate(journal, 0) == 0;
    for (const struct entry *entry = table; entry < table + SLOTS; entry++)
        written = written && (entry->key[0] == '\0' || append(entry));
    pthread_mutex_unlock(&journal_lock);
    return written && sync_journal();
}

/* With no limit of its own: a note above 1 s, and a warning above 3 s. */
static void call_backend(long ms) {
    DEF_TIMERS;
    START_TIMER;
    nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000}, NULL);
    END_TIMER2(__func__);
}

static void compress(long ms) {
    DEF_TIMERS;
    START_TIMER;
    do
        END_TIMER;
    while (DELTA_TIMER / 1000 < ms);
    END_TIMER3(__func__, 200000);
}

static void wedge(void) {
    LATMET_SCOPE("lock");
    latmet_scope_label("accounts table");
    pthread_mutex_lock(&never_unlocked);
}

static void answer(const char *request, char *reply) {
    LATMET_SCOPE("request");
    latmet_scope_label(request);
    char verb[16] = "";
    struct entry entry = {"", ""};
    const int fields = sscanf(request, "%15s %63s %63s", verb, entry.key, entry.value);
    snprintf(reply, FIELD_SIZE, "ok");
    if (fields == 2 && strcmp(verb, "get") == 0)
        get(entry.key, reply);
    else if (fields == 3 && strcmp(verb, "put") == 0)
        snprintf(reply, FIELD_SIZE, "%s", put(&entry) ? "ok" : "error: cannot write the journal");
    else if (fields == 1 && strcmp(verb, "compact") == 0)
        snprintf(reply, FIELD_SIZE, "%s", compact() ? "ok" : "error: cannot write the journal");
    else if (fields == 2 && strcmp(verb, "sleep") == 0)
        call_backend(strtol(entry.key, NULL, 10));
    else if (fields == 2 && strcmp(verb, "spin") == 0)
        compress(strtol(entry.key, NULL, 10));
    else if (fields == 1 && strcmp(verb, "wedge") == 0)
        wedge();
    else
        snprintf(reply, FIELD_SIZE, "error: unknown request");
}

/* A latency timer: one average line a second, for all the workers together. */
static bool serve_request(int connection, const char *request) {
    DECL_LATENCY_TIMER;
    char reply[FIELD_SIZE];
    START_LATENCY_TIMER();
    answer(request, reply);
    const bool sent = send_line(connection, reply);
    END_LATENCY_TIMER((timespec_t){1, 0});
    return sent;
}

static void *work(void *unused) {
    (void)unused;
    for (;;) {
        FILE *requests = fdopen(accept(listener, NULL, NULL), "r");
        if (!requests)
            die("accept");
        char line[256];
        while (fgets(line, sizeof line, requests)) {
            line[strcspn(line, "\r\n")] = '\0';
            if (!serve_request(fileno(requests), line))
                break;
        }
        fclose(requests);
    }
    return NULL;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: exampled SOCKET JOURNAL\n");
        return 2;
    }
    openlog("exampled", LOG_PID, LOG_DAEMON);
    journal = open(argv[2], O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (journal < 0)
        die(argv[2]);

    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGINT);
    sigaddset(&stop, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stop, NULL);
    listener = listen_on(argv[1]);
    pthread_mutex_lock(&never_unlocked);
    for (int i = 0; i < WORKERS; i++) {
        pthread_t worker;
        if (pthread_create(&worker, NULL, work, NULL) != 0)
            die("pthread_create");
        pthread_detach(worker);
    }
    int received;
    sigwait(&stop, &received);
    unlink(argv[1]);
    return 0;
}
