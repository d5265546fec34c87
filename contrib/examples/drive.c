/* Sends requests to the example servers.
 *
 *   drive SOCKET REQUEST...            sends each in turn, and prints the replies
 *   drive SOCKET --load SECONDS        two clients send gets and puts, at a gentle pace
 *   drive SOCKET --flood SECONDS       one client sends gets as fast as they are answered
 *
 * With --load or --flood, it prints how many requests were answered. */
#include "unix_socket.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { LINE_SIZE = 512, GENTLE_CLIENTS = 2 };

struct client {
    const char *socket;
    double seconds;
    bool gentle;
    unsigned seed;
    long answered;
};

static double now_sec(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static FILE *open_connection(const char *socket) {
    FILE *connection = fdopen(connect_to(socket), "r");
    if (!connection)
        die("fdopen");
    return connection;
}

static void ask(FILE *connection, const char *request, char *reply) {
    if (!send_line(fileno(connection), request) || !fgets(reply, LINE_SIZE, connection)) {
        fprintf(stderr, "drive: no reply to \"%s\"\n", request);
        exit(EXIT_FAILURE);
    }
}

static void *run_client(void *arg) {
    struct client *client = arg;
    FILE *connection = open_connection(client->socket);
    char request[LINE_SIZE];
    char reply[LINE_SIZE];
    for (const double end = now_sec() + client->seconds; now_sec() < end; client->answered++) {
        const int key = rand_r(&client->seed) % 200;
        if (client->gentle && rand_r(&client->seed) % 10 == 0)
            snprintf(request, sizeof request, "put user%d %ld", key, client->answered);
        else
            snprintf(request, sizeof request, "get user%d", key);
        ask(connection, request, reply);
        if (client->gentle)
            usleep(1000);
    }
    fclose(connection);
    return NULL;
}

static long run_clients(const char *socket, double seconds, bool gentle) {
    const unsigned count = gentle ? GENTLE_CLIENTS : 1;
    struct client clients[GENTLE_CLIENTS];
    pthread_t threads[GENTLE_CLIENTS];
    long answered = 0;
    for (unsigned i = 0; i < count; i++) {
        clients[i] = (struct client){socket, seconds, gentle, i + 1, 0};
        if (pthread_create(&threads[i], NULL, run_client, &clients[i]) != 0)
            die("pthread_create");
    }
    for (unsigned i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        answered += clients[i].answered;
    }
    return answered;
}

int main(int argc, char **argv) {
    if (argc == 4 && (strcmp(argv[2], "--load") == 0 || strcmp(argv[2], "--flood") == 0)) {
        const bool gentle = strcmp(argv[2], "--load") == 0;
        printf("%ld requests\n", run_clients(argv[1], strtod(argv[3], NULL), gentle));
        return 0;
    }
    if (argc < 3 || argv[2][0] == '-') {
        fprintf(stderr, "usage: drive SOCKET REQUEST... | --load SECONDS | --flood SECONDS\n");
        return 2;
    }
    FILE *connection = open_connection(argv[1]);
    for (int i = 2; i < argc; i++) {
        char reply[LINE_SIZE];
        ask(connection, argv[i], reply);
        fputs(reply, stdout);
    }
    fclose(connection);
    return 0;
}
