/* A server with one thread and an event loop. Its requests overlap, so it times them with spans.
 *
 *   epoll-server SOCKET
 *
 * Each line is one request, and a connection has one request at a time:
 *   sleep MS   is answered that much later, while the server goes on with other connections
 *   block MS   blocks the whole loop for that long
 *   report     is answered with latmet's report, and then the server hangs up
 *   quit       ends the server
 * The server echoes any other line. Its loop calls latmet_tick, so latmet needs no thread. */
#include "unix_socket.h"

#include <latmet/latmet.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

enum { MAX_CLIENTS = 64, LISTENER = 2 * MAX_CLIENTS, TICKER };

/* In epoll, the socket of clients[i] has the number 2 * i, and its timer has 2 * i + 1. */
static struct client {
    bool connected;
    int socket;
    int timer;
    latmet_span request;
} clients[MAX_CLIENTS];

static int poller;
static bool running = true;

static int watch(int descriptor, uint32_t number) {
    struct epoll_event event = {EPOLLIN, {.u32 = number}};
    if (descriptor < 0 || epoll_ctl(poller, EPOLL_CTL_ADD, descriptor, &event) != 0)
        die("epoll_ctl");
    return descriptor;
}

static int watch_new_timer(uint32_t number) {
    return watch(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), number);
}

static bool has_expired(int timer) {
    uint64_t expirations;
    return read(timer, &expirations, sizeof expirations) > 0;
}

static void accept_client(int listener) {
    const int socket = accept(listener, NULL, NULL);
    for (uint32_t i = 0; socket >= 0 && i < MAX_CLIENTS; i++) {
        if (!clients[i].connected) {
            clients[i] = (struct client){.connected = true,
                                         .socket = watch(socket, 2 * i),
                                         .timer = watch_new_timer(2 * i + 1)};
            LATMET_COUNT("connections", 1);
            return;
        }
    }
    if (socket >= 0)
        close(socket);
}

/* A request that was never answered has no latency, so its span is cancelled and not ended. */
static void hang_up(struct client *client) {
    latmet_cancel(&client->request);
    close(client->socket);
    close(client->timer);
    client->connected = false;
}

static void reply(struct client *client, const char *text) {
    if (send_line(client->socket, text))
        latmet_end(&client->request);
    else
        hang_up(client);
}

/* The mistake that an event loop must not make: every other request waits too. */
static void block(const char *request, long ms) {
    LATMET_SCOPE("handler");
    latmet_scope_label(request);
    nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000}, NULL);
}

static long ms_in(const char *text) {
    return labs(strtol(text, NULL, 10) % 1000000);
}

static void read_request(struct client *client) {
    char line[256] = "";
    if (read(client->socket, line, sizeof line - 1) <= 0) {
        hang_up(client);
        return;
    }
    line[strcspn(line, "\r\n")] = '\0';
    /* If the previous request has not been answered, this one replaces it. */
    latmet_cancel(&client->request);
    client->request = LATMET_BEGIN("request");
    latmet_span_label(&client->request, line);

    if (strncmp(line, "sleep ", 6) == 0) {
        const long ms = ms_in(line + 6);
        const struct itimerspec once = {.it_value = {ms / 1000, ms % 1000 * 1000000 + 1}};
        LATMET_STAGE(&client->request, "backend");
        timerfd_settime(client->timer, 0, &once, NULL);
    } else if (strncmp(line, "block ", 6) == 0) {
        block(line, ms_in(line + 6));
        reply(client, "ok");
    } else if (strcmp(line, "report") == 0) {
        if (latmet_write(client->socket, LATMET_TEXT) != 0)
            fprintf(stderr, "%s\n", latmet_error());
        hang_up(client);
    } else {
        running = strcmp(line, "quit") != 0;
        reply(client, line);
    }
}

static void finish_backend(struct client *client) {
    if (has_expired(client->timer))
        reply(client, "ok");
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: epoll-server SOCKET\n");
        return 2;
    }
    if (latmet_configure("log=stderr; limit=100ms; stuck=2s; request:interval=10s; "
                         "request:loop=on") != 0) {
        fprintf(stderr, "%s\n", latmet_error());
        return 1;
    }
    poller = epoll_create1(EPOLL_CLOEXEC);
    const int listener = watch(listen_on(argv[1]), LISTENER);
    const int ticker = watch_new_timer(TICKER);
    timerfd_settime(ticker, 0, &(struct itimerspec){{1, 0}, {1, 0}}, NULL);

    while (running) {
        struct epoll_event event;
        if (epoll_wait(poller, &event, 1, -1) != 1) {
            if (errno != EINTR)
                die("epoll_wait");
        } else if (event.data.u32 == LISTENER) {
            accept_client(listener);
        } else if (event.data.u32 == TICKER) {
            if (has_expired(ticker))
                latmet_tick();
        } else if (event.data.u32 % 2 == 0) {
            read_request(&clients[event.data.u32 / 2]);
        } else {
            finish_backend(&clients[event.data.u32 / 2]);
        }
    }
    unlink(argv[1]);
    return 0;
}
