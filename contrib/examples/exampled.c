/* A small key-value daemon that can stage the usual incidents.
 *
 *   exampled SOCKET JOURNAL
 *
 * Worker threads serve a Unix socket, and each line is one request. These requests do real work:
 *   get KEY         reads a value
 *   put KEY VALUE   stores a value, and syncs it to the journal
 *   compact         rewrites the journal
 * These requests cause trouble on demand:
 *   fetch MS        waits for a slow peer
 *   backup MS       waits for that peer with the table locked, so gets and puts queue behind it
 *   scan MS         waits for that peer while it reads the catalog
 *   reload          writes the catalog, so it queues behind scans, and later scans behind it
 *   spin MS         keeps a CPU busy
 *   starve MS       computes on a CPU that other threads also want
 *   lag MS          makes every get wait this long for a peer, until "lag 0"
 *   job MS          queues such a wait for a pool of two threads, and answers at once
 *   transfer        deadlocks with the next transfer
 * The daemon logs to syslog, and runs until it gets SIGINT or SIGTERM.
 *
 * Scopes time the work of a request, so their rows nest under "request". Classic timers and latency
 * timers always have top-level rows. This daemon uses them only outside a request's scope, so that
 * no time appears in two rows of a report. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "trouble.h"
#include "unix_socket.h"

#include <latmet/latmet.h>
#include <latmet/timers.h>

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <syslog.h>
#include <unistd.h>

enum { WORKERS = 8, SLOTS = 1024, FIELD_SIZE = 64, SLOW_SYNC_NS = 250000000 };

static struct entry {
    char key[FIELD_SIZE];
    char value[FIELD_SIZE];
} table[SLOTS];

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t journal_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_long lag_ms;
static int journal;
static int listener;

/* The table is a cache, so a new key replaces any key that has the same slot. */
static struct entry *slot_for(const char *key) {
    unsigned hash = 0;
    while (*key)
        hash = hash * 31 + (unsigned char)*key++;
    return &table[hash % SLOTS];
}

/* A classic timer with the default limit: a note above 1 s, and a warning above 3 s. */
static void open_journal(const char *path) {
    DEF_TIMERS;
    START_TIMER;
    journal = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (journal < 0)
        die(path);
    END_TIMER2(__func__);
}

static bool sync_journal(void) {
    LATMET_SCOPE_LIMIT("fsync", SLOW_SYNC_NS);
    return fsync(journal) == 0;
}

static void get(const char *key, char *reply) {
    LATMET_SCOPE("get");
    if (lag_ms != 0)
        ask_peer(lag_ms);
    LATMET_LOCK("table_lock", &table_lock);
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
    LATMET_LOCK("journal_lock", &journal_lock);
    const bool appended = append(entry);
    LATMET_LOCK("table_lock", &table_lock);
    *slot_for(entry->key) = *entry;
    pthread_mutex_unlock(&table_lock);
    pthread_mutex_unlock(&journal_lock);
    return appended && sync_journal();
}

static bool compact(void) {
    LATMET_SCOPE("compact");
    LATMET_LOCK("journal_lock", &journal_lock);
    bool written = ftruncate(journal, 0) == 0;
    for (const struct entry *entry = table; entry < table + SLOTS; entry++)
        written = written && (entry->key[0] == '\0' || append(entry));
    pthread_mutex_unlock(&journal_lock);
    return written && sync_journal();
}

static void back_up(long ms) {
    LATMET_SCOPE("backup");
    LATMET_LOCK("table_lock", &table_lock);
    ask_peer(ms);
    pthread_mutex_unlock(&table_lock);
}

/* Causes the trouble that `verb` names. Returns false if it names none. */
static bool stage(const char *verb, long ms) {
    if (strcmp(verb, "fetch") == 0)
        ask_peer(ms);
    else if (strcmp(verb, "backup") == 0)
        back_up(ms);
    else if (strcmp(verb, "scan") == 0)
        scan_catalog(ms);
    else if (strcmp(verb, "reload") == 0)
        reload_catalog();
    else if (strcmp(verb, "spin") == 0)
        compress(ms);
    else if (strcmp(verb, "starve") == 0)
        compress_on_crowded_cpu(ms);
    else if (strcmp(verb, "lag") == 0)
        lag_ms = ms;
    else if (strcmp(verb, "job") == 0)
        submit_job(ms);
    else if (strcmp(verb, "transfer") == 0)
        transfer();
    else
        return false;
    return true;
}

/* Returns the number of fields in the request. */
static int parse(const char *request, char verb[16], struct entry *entry) {
    LATMET_SCOPE("parse");
    return sscanf(request, "%15s %63s %63s", verb, entry->key, entry->value);
}

static void answer(const char *request, char *reply) {
    LATMET_SCOPE("request");
    latmet_scope_label(request);
    char verb[16] = "";
    struct entry entry = {"", ""};
    const int fields = parse(request, verb, &entry);
    snprintf(reply, FIELD_SIZE, "ok");
    if (fields == 2 && strcmp(verb, "get") == 0)
        get(entry.key, reply);
    else if (fields == 3 && strcmp(verb, "put") == 0)
        snprintf(reply, FIELD_SIZE, "%s", put(&entry) ? "ok" : "error: cannot write the journal");
    else if (fields == 1 && strcmp(verb, "compact") == 0)
        snprintf(reply, FIELD_SIZE, "%s", compact() ? "ok" : "error: cannot write the journal");
    else if (!stage(verb, strtol(entry.key, NULL, 10)))
        snprintf(reply, FIELD_SIZE, "error: unknown request");
}

/* A latency timer. Every five seconds it logs one average, over the calls of all the workers. */
static bool send_reply(int connection, const char *reply) {
    DECL_LATENCY_TIMER;
    START_LATENCY_TIMER();
    const bool sent = send_line(connection, reply);
    END_LATENCY_TIMER((timespec_t){5, 0});
    return sent;
}

static void *work(void *unused) {
    (void)unused;
    pthread_setname_np(pthread_self(), "worker");
    for (;;) {
        const int client = accept(listener, NULL, NULL);
        FILE *requests = client >= 0 ? fdopen(client, "r") : NULL;
        if (!requests)
            die("accept");
        char line[256];
        while (fgets(line, sizeof line, requests)) {
            char *end = strpbrk(line, "\r\n");
            if (end)
                *end = '\0';
            char reply[FIELD_SIZE];
            answer(line, reply);
            if (!send_reply(fileno(requests), reply))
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
    open_journal(argv[2]);

    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGINT);
    sigaddset(&stop, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stop, NULL);
    listener = listen_on(argv[1]);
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
