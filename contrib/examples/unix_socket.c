#include "unix_socket.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

void die(const char *what) {
    perror(what);
    exit(EXIT_FAILURE);
}

static int open_socket(const char *path, struct sockaddr_un *address) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address->sun_path) {
        errno = ENAMETOOLONG;
        die(path);
    }
    memcpy(address->sun_path, path, strlen(path) + 1);
    const int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0)
        die("socket");
    return descriptor;
}

int listen_on(const char *path) {
    struct sockaddr_un address;
    struct stat status;
    const int listener = open_socket(path, &address);
    /* Remove a socket that an earlier run left behind. */
    if (lstat(path, &status) == 0 && S_ISSOCK(status.st_mode))
        unlink(path);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener, 64) != 0)
        die(path);
    return listener;
}

int connect_to(const char *path) {
    struct sockaddr_un address;
    const int connection = open_socket(path, &address);
    for (int attempt = 0; connect(connection, (struct sockaddr *)&address, sizeof address) != 0;
         attempt++) {
        if (attempt == 1000 || (errno != ENOENT && errno != ECONNREFUSED))
            die(path);
        usleep(10000);
    }
    return connection;
}

bool send_line(int socket, const char *text) {
    char line[512];
    const int length = snprintf(line, sizeof line, "%.500s\n", text);
    return send(socket, line, (size_t)length, MSG_NOSIGNAL) == length;
}
